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
