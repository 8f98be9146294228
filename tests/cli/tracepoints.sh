# shellcheck shell=bash
# The text of tracepoints.

# tracepoint PRINT-FORMAT: a big-endian recording of one event with a field of each kind.
tracepoint() {
    local field='\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:0;\n'
    # shellcheck disable=SC2059
    {
        printf 'name: tick\nID: 7\nformat:\n'
        printf "$field\n" 'unsigned short common_type' 0 2
        printf "$field" 'char name[4]' 4 4 'int count' 8 4 '__data_loc u16[] sizes' 12 4 \
            'const char * why' 16 8
        printf '\nprint fmt: %s\n' "$1"
    } >format
    printf '0x10 : ""\n0xffffffff81000010 : "Start tick\\n"\n' >constants
    mkrec perf.data endian=big <<EOF
event name=demo:tick type=2 config=7
feature id=1 body=hex:170844,text:tracing0.6,u8:0,1,8,u32:4096,text:header_page,u8:0,u64:0,text:header_event,u8:0,u64:0
feature id=1 body=u32:0,1,text:demo,u8:0,u32:1,u64:$(wc -c <format),file:format
feature id=1 body=u32:0,$(wc -c <constants),file:constants,u64:0
sample ip=1 raw=u16:7,0,text:a\nb,u8:0,u32:12,0x40018,u64:0xffffffff81000010,u16:1,2 count=200
EOF
}

test_threads_print_tracepoints() {
    tracepoint '"name=%s half=%d", REC->name, REC->count / 2'
    run 0 perfatlas script --jobs 4 -F event,trace
    assert_equal "$(uniq -c out | squeeze)" '200 demo:tick: name=a\x0ab half=6'
}

test_constant_string_is_shown() {
    tracepoint '"why=%s.", REC->why'
    run 0 perfatlas script -F trace
    assert_equal "$(uniq out | squeeze)" 'why=Start tick.'
}

test_format_may_divide_by_sizeof() {
    tracepoint '"sizeof(u8) %d %d %d", __get_dynamic_array_len(sizes) / sizeof(u16), REC->count / sizeof(unsigned int), sizeof(REC->why)'
    run 0 perfatlas script -F trace
    assert_equal "$(uniq out | squeeze)" 'sizeof(u8) 2 3 8'
}

test_format_cannot_divide_by_zero() {
    local divisor
    for divisor in '(REC->count - 12)' '(1 - 1)' '1 * 0' 'sizeof(struct empty)'; do
        tracepoint "\"%d\", REC->count / $divisor"
        run 0 perfatlas script -F trace
        assert_equal "$(uniq out | squeeze)" \
            '[FAILED TO PARSE] name=a\x0ab count=12 sizes=ARRAY[00, 01, 00, 02] why=Start tick'
    done
}

# negative_fields FORMAT VALUE: a recording whose signed fields hold VALUE. The size of a long is
# LONG, by default 8.
negative_fields() {
    local field='\tfield:%s;\toffset:%s;\tsize:%s;\tsigned:%s;\n' long=${LONG:-8}
    # shellcheck disable=SC2059
    {
        printf 'name: tick\nID: 7\nformat:\n'
        printf "$field\n" 'unsigned short common_type' 0 2 0
        printf "$field" 's8 tiny' 2 1 1 'u8 byte' 3 1 0 'short half' 4 2 1 'int whole' 6 4 1 \
            's64 wide' 10 8 1 'long word' 18 "$long" 1
        printf '\nprint fmt: %s\n' "$1"
    } >format
    local raw
    raw=$(printf 'u8:%u,%u,u16:%u,u32:%u,u64:%u,u%d:%u' $(($2 & 0xff)) $(($2 & 0xff)) $(($2 & 0xffff)) \
        $(($2 & 0xffffffff)) "$2" $((8 * long)) $((long == 8 ? $2 : $2 & 0xffffffff)))
    mkrec perf.data "${@:3}" <<EOF
event name=demo:tick type=2 config=7
feature id=1 body=hex:170844,text:tracing0.6,u8:0,$(($# > 2)),$long,u32:4096,text:header_page,u8:0,u64:0
feature id=1 body=text:header_event,u8:0,u64:0,u32:0,1,text:demo,u8:0,u32:1,u64:$(wc -c <format),file:format
feature id=1 body=u32:0,0,u64:0
sample ip=1 raw=u16:7,$raw
EOF
}

test_signed_fields_print_as_in_c() {
    local value format='"tiny=%d %u %hhx %d half=%d %hd %x whole=%d %x %lld %ld %d%d%d%d %d%d",'
    format+=' REC->tiny, REC->tiny, REC->tiny, REC->byte, REC->half, REC->half, REC->half, REC->whole,'
    format+=' REC->whole, REC->wide, REC->word, REC->half < 0, REC->whole >= 0, (REC->wide) > 0,'
    format+=' REC->tiny <= 0, REC->byte > 0, REC->whole == -22'
    gcc -x c -o print - <<EOF
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words)
{
    int n = atoi(words[1]);
    struct { signed char tiny; unsigned char byte; short half; int whole; long long wide; long word; }
        REC[] = {{n, n, n, n, n, n}};
    printf($format);
}
EOF
    for value in -128 -22 -1 0 1 127; do
        negative_fields "$format" $value
        assert_equal "$(perfatlas script -q -F trace | squeeze)" "$(./print $value)"
        negative_fields "$format" $value endian=big
        assert_equal "$(perfatlas script -q -F trace | squeeze)" "$(./print $value)"
    done
    negative_fields "$format" -22
    run 0 perfatlas report --stdio -F tiny,half,whole,wide
    assert_has out '^ *-22 +-22 +-22 +-22 *$'
}

test_negative_keys_of_a_table_are_told_apart() {
    local pair keys='{ 0, "OK" }, { -22, "EINVAL" }, { (-2), "ENOENT" }, { -1ULL, "EPERM" }'
    for pair in -1:EPERM -2:ENOENT -22:EINVAL 0:OK -3:0xfffffffffffffffd; do
        negative_fields "\"%s\", __print_symbolic(REC->whole, $keys)" "${pair%:*}"
        assert_equal "$(perfatlas script -q -F trace | squeeze)" "${pair#*:}"
    done
}

test_long_of_a_32_bit_kernel() {
    LONG=4 negative_fields '"%ld %08lx %lu %zd %lld 100%%ld", REC->word, REC->word, REC->word, REC->word, REC->wide' -2
    assert_equal "$(perfatlas script -q -F trace | squeeze)" '-2 fffffffe 4294967294 -2 -2 100%ld'
}
