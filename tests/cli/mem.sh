# shellcheck shell=bash
# report --mem-mode, mem report, c2c report, and the names of data.
# shellcheck source=tests/programs/memory/lib.sh
source "$ROOT/tests/programs/memory/lib.sh"

# Data sources as Intel's cores give them.
L1=0x268100142 HITM=0x668800842 REMOTE_HITM=0x2868800042 RAM=0x1a68101042 LOCKED=0x26a100142
STORE=0x5080144

loads_and_stores() {
    local fields=ip,tid,time,cpu,addr,period,identifier,weight,data_src,phys_addr,data_page_size
    echo "event name=mem-loads type=4 fields=$fields"
    echo "event name=mem-stores type=4 config=1 fields=$fields"
    echo "feature id=14 body=u32:2,0,u64:1,1,string:0-1,u32:1,u64:1,1,string:2-3"
}

# contend THREAD CODE ADDRESS [KEY=VALUE...]: ten loads from a peer's cache, and ten stores.
contend() {
    echo "sample tid=$1 cpu=$(($1 % 4)) ip=$2 addr=$3 data_src=$HITM weight=$1 count=10 ${*:4}"
    echo "sample tid=$1 cpu=$(($1 % 4)) ip=$2 addr=$3 data_src=$STORE event=1 count=10 ${*:4}"
}

false_and_true_sharing() {
    build_counters x86_64
    {
        loads_and_stores
        counters_process
        contend 101 "$HIT" "$COUNTERS+48"
        contend 102 "$MISS" "$COUNTERS+56"
        contend 101 "$ADD" "$TOTAL"
        echo "sample tid=102 cpu=2 ip=$ADD addr=$TOTAL data_src=$REMOTE_HITM weight=300"
        echo "sample tid=102 cpu=2 ip=$ADD addr=$TOTAL data_src=$LOCKED weight=20 count=2"
        echo "sample ip=$ADD addr=0x5000 data_src=$RAM weight=620 phys_addr=0x7000" \
            "data_page_size=0x200000"
        echo "sample ip=$ADD addr=0 data_src=$L1 weight=0"
    } | mkrec perf.data
}

rows() {
    run 0 perfatlas "$@" --stdio
    grep -v '^#' out | grep . >rows || true
}

test_samples_weigh_their_latency() {
    false_and_true_sharing
    rows mem report -s mem,snoop,locked --event mem-loads
    assert_has out '^# Total weight : 4001$'
    assert_text rows <<END
75.98% 30 L3 hit HitM No
15.50% 1 RAM hit None No
7.50% 1 Remote L4 hit HitM No
1.00% 2 L1 hit None Yes
0.02% 1 L1 hit None No
END
    rows report --mem-mode -s symbol_daddr,local_weight,weight --event mem-loads --percent-limit 20
    assert_text rows <<END
25.49% [.] counters[3].misses 102 1020
25.24% [.] counters[3].hits 101 1010
25.24% [.] total 101 1010
END
    rows mem report -s member_daddr,dcacheline --event mem-stores
    assert_has rows '33.33% +10 +counters\[\]\.misses +\[\.\] counters\[0\]\.hits$'
    rows mem -p --data-page-size report -x,
    assert_has out 'order   : local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,bl'
    squeeze <rows | sed 's/ *, */,/g' >flat
    assert_has flat ',620,RAM hit,\[.\] add_up,counters,\[.\] 0x0+5000,\[unknown\],None,L1 or L2 hit,No,N/A,0,0,\[.\] 0x0+7000,2M$'
}

test_mistakes_name_their_remedy() {
    echo 'sample ip=0x1234' | mkrec perf.data
    run 1 perfatlas mem report
    assert_has err 'have no addr; record with -d'
    run 1 perfatlas c2c report
    assert_has err 'record with perf c2c record'
    run 2 perfatlas c2c
    assert_has err 'run perfatlas c2c report'
    run 2 perfatlas c2c report -d all
    assert_has err 'none of tot, lcl, rmt and peer'
    mkdir bin && printf '#!/bin/sh\necho real "$@"\n' >bin/perf && chmod +x bin/perf
    PATH=$PWD/bin:$PATH run 0 perfatlas mem -t load record -a
    assert_text out <<<'real mem -t load record -a'
}

test_c2c_tells_false_sharing_from_true() {
    false_and_true_sharing
    run 0 perfatlas c2c report -N
    squeeze <out >flat
    assert_has flat '^Load Local HITM : 30$'
    assert_has flat '^Load Remote HITM : 1$'
    assert_has flat '^Load Remote DRAM : 0$'
    assert_has flat '^Total Shared Cache Lines : 2$'
    assert_has flat "^0 $(printf %#x "$COUNTERS") N/A 0 64.52% 20 20 0 40 20 20 20 .* false counters$"
    assert_has flat '^0.00% 50.00% 50.00% .* 0x38 .* 0 102 0 20 1 \[.\] count_miss counters counters.c:[0-9]+ 1\{2\} counters\[3\].misses$'
    grep -E 'sharing (of|between)| by thread' out >words
    assert_text words <<END
False sharing between counters[3].hits and counters[3].misses.
counters[3].hits read by thread 101; written by thread 101
counters[3].misses read by thread 102; written by thread 102
True sharing of total.
total read by threads 101 and 102; written by threads 101 and 102
END
    run 0 perfatlas c2c report -d rmt -c tid
    assert_lacks out 'counters\[3\]'
    assert_has out '100.00% .* 102:counters .* total$'
}

test_c2c_counts_as_perf_does() {
    need_command perf
    build_counters x86_64
    {
        loads_and_stores
        counters_process
        echo "mmap start=0x10000 prot=r,w"
        contend 101 "$HIT" 0x10000
        contend 102 "$MISS" 0x10008
        local source count=0
        for source in $L1 $RAM $LOCKED 0x1868100242 0x468100442 0x668200842 0x668080882 0x68808042; do
            echo "sample ip=$ADD addr=0x10010 data_src=$source weight=7 count=$((++count))"
        done
        echo "sample ip=$ADD addr=0x10010 data_src=0x5080184 event=1"
    } | mkrec perf.data
    local figures='^  (Total|Load|Lock|Store|LLC|L[12]D|Fill|Unable).* : '
    perf c2c report --stdio | grep -E "$figures" | grep -v MESI >theirs
    perfatlas c2c report | grep -E "$figures" | grep -v MESI >ours
    assert_has theirs 'Remote HITM +: +8$'
    assert_text ours <theirs
}

test_c2c_says_no_more_than_the_samples_show() {
    {
        loads_and_stores
        echo "mmap start=0x10000 prot=r,w path=[heap]"
        contend 101 1 0x10000
        echo "sample tid=102 ip=1 addr=0x10020 data_src=$HITM"
        echo "sample tid=101 ip=1 addr=0x10040 data_src=$HITM count=9"
        echo "sample tid=102 ip=1 addr=0x10048 data_src=$HITM"
        contend 101 1 0x10080 | sed s/count=10/count=2/
        contend 102 1 0x10088 | sed s/count=10/count=2/
    } | mkrec perf.data
    run 0 perfatlas c2c report
    grep -E 'sharing (of|between)|Unclear' out >words
    assert_text words <<END
False sharing between offset 0x0 and offset 0x20 of this line in [heap].
Unclear: no write to this line was sampled.
Unclear: the samples are too few, or of one thread only.
END
    run 0 perfatlas c2c report --double-cl --stats
    assert_has out 'Total Shared Cache Lines +: +2$'
}

test_processes_share_only_shared_memory() {
    {
        loads_and_stores
        for pid in 101 102; do
            echo "mmap pid=$pid start=0x10000 prot=r,w path=/opt/private inode=5"
            echo "mmap pid=$pid start=0x${pid}000 prot=r,w shared path=/SYSV00000000 inode=6"
            echo "mmap pid=$pid start=0x20000 prot=r,w shared path=/SYSV00000000 inode=$pid"
            for address in 0x10000 "0x${pid}000" 0x20000; do
                contend $pid 1 "$address" "pid=$pid"
            done
        done
    } | mkrec perf.data
    run 0 perfatlas c2c report
    assert_has out 'Total Shared Cache Lines +: +5$'
    assert_equal "$(grep 'True sharing' out)" '  True sharing of offset 0x0 of this line in SYSV00000000.'
}

test_members_are_those_that_the_compiler_means() {
    need_command clang
    local compiler address
    for compiler in 'gcc -g' 'gcc -gdwarf-2 -O2' 'clang -g' 'gcc -g -gsplit-dwarf' 'g++ -g' \
        'g++ -gdwarf-4' 'clang -x c++ -g'; do
        $compiler -no-pie -o members "$ROOT/tests/programs/memory/members.c"
        ./members >expected
        {
            echo "load path=$PWD/members file=members"
            while read -r address _; do
                echo "sample ip=$(address_of main members) addr=$address"
            done <expected
        } | mkrec perf.data
        run 0 perfatlas script -F symbol_daddr
        sed 's/.* /symbol_daddr=/' expected | assert_text out || fail "with $compiler"
    done
}

test_data_names_need_the_right_file() {
    false_and_true_sharing
    strip -g counters
    rows mem report -s symbol_daddr --event mem-stores
    assert_has rows 'counters\+0x38$'
    build_counters x86_64 -O0
    rows mem report -s symbol_daddr
    assert_lacks rows 'counters|total'
    run 0 perfatlas c2c report
    assert_has out 'False sharing between offset 0x30 and offset 0x38\.'
}

# library_process IDENTITY: a program without a file, and a library at BASE. PAGE is its last.
library_process() {
    echo 'int table[4096]; int first = 1; int get(void) { return first; }' >library.c
    gcc -g -shared -fPIC -Wl,--build-id -o library.so library.c
    BASE=0x7f0000000000 FIRST=$(address_of first library.so) TABLE=$(address_of table library.so)
    PAGE=$((FIRST & ~0xfff))
    echo "mmap start=0x400000 path=/opt/program"
    echo "load path=$PWD/library.so file=library.so base=$BASE identity=$1"
    echo "default ip=0x400000"
}

map_library_data() {
    local shift
    shift=$(readelf -lW library.so | awk '$1 == "LOAD" { shift = $3 "-" $2 } END { print shift }')
    echo "mmap start=$BASE+$PAGE offset=$((PAGE - (shift))) prot=r,w path=$PWD/library.so"
    echo "mmap start=$BASE+$PAGE+0x1000 len=0x4000 prot=r,w"
}

test_a_library_s_data_needs_its_mapping() {
    {
        library_process build_id
        echo "sample addr=$BASE+$FIRST"
        map_library_data
        echo "sample addr=$BASE+$FIRST"
        echo "sample addr=$BASE+$TABLE+8000"
        # The library is gone, and other memory takes part of its place.
        echo "mmap start=$BASE+$PAGE len=0x5000 prot=r,w"
        echo "sample addr=$BASE+$TABLE+8000"
    } | mkrec perf.data
    rows report -s time,var_daddr,reason_daddr --time-quantum 1ms
    awk '{ $1 = ""; print }' rows | sort | cut -d' ' -f3- >names
    assert_text names <<END
[unknown] no-mapping
first
table
anon
END
}

test_a_bundle_has_the_files_of_data() {
    { library_process build_id && map_library_data && echo "sample addr=$BASE+$TABLE+8000 data_src=$L1"; } |
        mkrec perf.data
    run 0 perfatlas pack -o run.atlas
    rm library.so
    rows mem report -i run.atlas -s symbol_daddr
    assert_text rows <<<'100.00% 1 [.] table[2000]'
}

test_unverified_data_fails_strict() {
    { library_process none && map_library_data && echo "sample addr=$BASE+$FIRST"; } | mkrec perf.data
    run 0 perfatlas mem report --symfs / -s sym --strict
    run 1 perfatlas mem report --symfs / -s var_daddr,reason_daddr --strict
    assert_has out ' first +[a-z-]+$'
    assert_has err 'strict: the names of data in .*library.so are unverified'
}

test_kernel_data_is_named_from_kallsyms() {
    printf '%s\n' 'ffffffff81000000 T _text' 'ffffffff81000100 T tick' 'ffffffff81001000 T _etext' \
        'ffffffff81002000 D jiffies' 'ffffffff81002040 D __stop_markers' 'ffffffff81004000 D _edata' \
        >kallsyms
    mkrec perf.data <<END
kernel start=0xffffffff81000000 len=0x4000
mmap start=0x10000 prot=r,w path=[heap]
sample ip=0xffffffff81000100 addr=0xffffffff81002004 count=4
sample ip=0xffffffff81000100 addr=0xffffffff81003000 count=3
sample ip=0xffffffff81000100 addr=0xffff888000001000 count=2
sample ip=0xffffffff81000100 addr=0x10008
END
    rows mem report --kallsyms kallsyms -s symbol_daddr,dso_daddr
    assert_text rows <<END
40.00% 4 [k] jiffies+0x4 [kernel.kallsyms]
30.00% 3 [k] 0xffffffff81003000 [kernel.kallsyms]
20.00% 2 [k] 0xffff888000001000 [kernel]
10.00% 1 [.] 0x0000000000010008 [heap]
END
}

test_page_faults_name_the_array() {
    need_perf_record
    gcc -g -O1 -o faults "$ROOT/tests/programs/memory/faults.c"
    perf record -q -e page-faults -c 1 -d ./faults
    rows mem report -s member_daddr --symbols main,touch
    assert_has rows '% +2[34] +touched\[\]\.mark$'
    assert_has rows '% +[6-9] +\[stack\]$'
    assert_has rows '% +8 +anon$'
    rows mem report
    assert_has out '^# Sort order   : sym,dso,symbol_daddr,dso_daddr$'
    assert_has rows ' main +faults +\[\.\] touched\[17\]\.mark +faults$'
    assert_has rows ' \[heap\]$'
}

test_threads_do_not_change_c2c() {
    build_counters x86_64
    {
        loads_and_stores
        counters_process
        for offset in $(seq 0 8 120); do
            contend $((101 + offset / 8 % 2)) "$HIT" "$COUNTERS+$offset" | sed s/count=10/count=900/
        done
    } | mkrec perf.data
    perfatlas c2c report --jobs 1 >one
    perfatlas c2c report --jobs 4 | cmp - one
    assert_has one 'False sharing between counters\[4\].hits, '
}

terminal() {
    tmux -u -S "$PWD/tmux" -f /dev/null "$@"
}

see() {
    for _ in {1..600}; do
        terminal capture-pane -p >screen
        ! grep -Eq -- "$1" screen || return 0
        sleep 0.1
    done
    fail "never on the screen: $1"$'\n'"$(cat screen)"
}

test_browser_opens_a_line() {
    need_command tmux
    false_and_true_sharing
    trap 'terminal kill-server' EXIT
    terminal new-session -d -x 110 -y 24 'perfatlas c2c report; echo status $?; exec cat'
    see '64.52% .* false +counters$'
    terminal send-keys Enter
    see '0x38 +counters\[3\].misses +\[.\] count_miss +counters.c:'
    see 'False sharing between counters\[3\].hits and counters\[3\].misses'
    terminal send-keys q Down Enter
    see 'True sharing of total'
    terminal send-keys q s
    see 'Load Local HITM +: +30'
    terminal send-keys q q
    see 'status 0'
}
