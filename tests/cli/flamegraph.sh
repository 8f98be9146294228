# shellcheck shell=bash
# The flame graph: the page in a real browser, and the picture.
# shellcheck source=tests/page_lib.sh
source "$ROOT/tests/page_lib.sh"

DEMO=(-i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
HOSTILE='</script><img src=x onerror=alert(1)><!--&amp;'

# record FILE PARSE-PERIOD: of a total of 1000 with the default of 500, parse has 500 under main,
# write 200 and unknown code 100; another thread has 200 in parse, under a hostile name.
record() {
    mkjitdump >jit-100.dump <<EOF
load 0.6 70000 e8fb000000c3 main
load 0.6 70100 31c090c3 parse
load 0.6 70200 c3 write
load 0.6 70300 c3 $HOSTILE
EOF
    mkrec "$1" <<EOF
event clockid=1
event name=page-faults config=2 clockid=1
comm name=server time=0.1
comm name="$HOSTILE\e\xff\xef\xbf\xbf" tid=101 time=0.1
mmap start=0x1000 path=/run/jit-100.dump time=0.5
mmap start=0x70000 time=0.5
mmap start=0x90000 path=/opt/absent.so time=0.5
sample chain=user,0x70102,0x70005 period=${2:-500} time=2
sample chain=user,0x70200,0x70005 period=200
sample chain=user,0x90000,0x70005 period=100
sample chain=user,0x70100,0x70301 period=200 tid=101
sample chain=user,0x70200,0x70005 period=7 event=1
EOF
}

test_page() {
    record perf.data
    run 0 perfatlas flamegraph -o page.html
    drive page.html <<EOF
print text("#totals") + " " + text("#rows tr:first-child")
expect 4 samples 70.00% 70.00% parse [JIT]
print text("#legend")
expect JIT 90.00% self Unknown 10.00% self, in 10.00% of stacks

# Search.
print void (window.before = [shade(0.2, 3), shade(0.6, 3)])
expect undefined
key /
type pars
print [text("#matched"), shade(0.2, 3) == before[0], shade(0.6, 3) == before[1]]
expect ["70.00% matched",true,false]
key Escape
print [text("#matched"), shade(0.6, 3) == before[1]]
expect ["",true]

# An unknown frame, and a hostile name.
hover at(0.75, 3)
print /unknown.*absent.so.*10.00% here.*file-missing.*Remedy: ./.test(text("#tooltip"))
expect true
hover at(0.9, 2)
print [text("#tooltip .name"), document.images.length, thread.options[2].text.slice(0, 13)]
expect ["$HOSTILE",0,"</script><img"]

# Zoom and annotate.
click at(0.6, 3)
print [text("#selected .name"), shade(0.02, 3) == before[1], reset.hidden]
expect ["write",true,false]
key Escape
click at(0.2, 3)
print text("#code .instruction")
expect 28.57% 70100 xorl %eax, %eax 71.43% 70102 nop 70103 retq

# The keyboard.
key Escape
key ArrowRight
key ArrowUp
print text("#selected .name")
expect main
key Enter
hover at(0.99, 3)
print text("#tooltip .name")
expect [unknown] in absent.so

# The inverted view, a thread, another event, and the dark theme.
key i
hover at(0.6, 2)
print text("#tooltip").replace(/.*> ?<!--&amp; /, "").slice(0, 11)
expect 20.00% here
do choose("thread", 1)
print text("#rows tr:first-child")
expect 62.50% 62.50% parse [JIT]
key e
print text("#rows tr:first-child")
expect 100.00% 100.00% write [JIT]
key t
print getComputedStyle(document.body).colorScheme
expect dark
EOF
}

test_page_with_a_base() {
    record old.data 100
    record new.data
    run 0 perfatlas flamegraph -i new.data --base old.data -o page.html
    run 0 perfatlas flamegraph -i new.data --base old.data --format svg
    assert_has out '>parse \(1 samples, 50.00%, own share \+20.00\)'
    assert_has out '>write \(1 samples, 20.00%, own share -13.33\)'
    mkrec old.data <<EOF
event clockid=1
$(functions main parse write gone)
comm name=other tid=7 time=0.6
sample chain=user,0x70300,0x70001 period=900 time=2
sample chain=user,0x70100,0x70001 period=100 tid=7
EOF
    mkrec new.data <<EOF
event clockid=1
$(functions main parse write gone)
comm name=other tid=8 time=0.6
sample chain=user,0x70200,0x70001 period=300 time=2
sample chain=user,0x70100,0x70001 period=700 tid=8
EOF
    run 0 perfatlas flamegraph -i new.data --base old.data -o gone.html
    drive page.html <<EOF
print text("#rows tr:nth-child(-n+2)")
expect +20.00 70.00% 70.00% parse [JIT] −13.33 20.00% 20.00% write [JIT]
print [0.2, 0.6].map((x) => shade(x, 3).split(",")).map(([red, , blue]) => red - blue > 0)
expect [true,false]

# A function that is gone is found, has details of its own, and stays with its thread.
open gone.html
click row("parse")
key /
type gon
print [text("#matched"), text("#rows tr")]
expect ["gone","−90.00 0.00% 0.00% gone [JIT]"]
click row("gone")
print text("#selected")
expect gone 0.00% self · 0.00% total · change: −90.00 self, −90.00 total · only in what is compared with · [JIT]
key Escape
do choose("thread", 2)
print [thread.selectedOptions[0].text, text("#rows tr")]
expect ["other 8 · 1","+0.00 100.00% 100.00% parse [JIT] +0.00 0.00% 100.00% main [JIT]"]
EOF
}

# record_inlined FILE PERIOD: in `host`, an instruction of line 6 has a period of 40, and two of
# line 3, which is inlined twice over, have PERIOD each. `other` has 100.
record_inlined() {
    local inline='static inline __attribute__((always_inline)) void' stores
    [[ -e work ]] || {
        printf '%s\n' 'volatile int a, b, c;' "$inline inner(void) {" 'a = 1; b = 2; }' \
            "$inline outer(void) { inner(); }" 'void host(void) {' 'c = 3;' 'outer(); }' \
            'void other(void) { __asm__ volatile(".fill 200, 1, 0x90"); c = 4; }' >work.c
        clang --target=x86_64-linux-gnu -fuse-ld=lld -O1 -g -nostdlib -static \
            -Wl,--build-id,-e,host -o work work.c
    }
    mapfile -t stores < <(objdump -d work | awk '/movl/ { print "0x" substr($1, 1, length($1) - 1) }')
    mkrec "$1" <<EOF
load path=$PWD/work file=work
sample chain=user,${stores[0]} period=40
sample chain=user,${stores[1]} period=$2
sample chain=user,${stores[2]} period=$2
sample chain=user,${stores[3]} period=100
EOF
}

test_print_line() {
    record_inlined perf.data 30
    run 0 perfatlas annotate --print-line host
    head -n 6 out >summary
    assert_text summary <<EOF

Sorted summary for file $PWD/work
----------------------------------------------

60.00 work.c:3
40.00 work.c:6
EOF
    assert_has out '^ +40.00 :.* // work.c:6$'
    run 0 perfatlas annotate -l --no-source host
    assert_has out '^ +40.00 work\[[0-9a-f]+\]$'
}

test_lines_and_inlined_functions() {
    record_inlined old.data 5
    record_inlined perf.data 30
    run 0 perfatlas flamegraph -o page.html
    run 0 perfatlas flamegraph --base old.data -o change.html
    run 0 perfatlas report --stdio --no-children -g none
    assert_has out '^ +50.00% .* host$'
    run 0 perfatlas diff old.data perf.data
    assert_has out '50.00% +\+16.67% .* host$'
    run 0 perfatlas flamegraph --base old.data --format svg
    assert_has out '>host \(3 samples, 50.00%, own share \+16.67\)'
    echo '/* changed */' >>work.c
    run 0 perfatlas flamegraph -o warning.html
    drive page.html <<EOF
print text('#rows tr[title="host"], #rows tr[title="inner"]')
expect 50.00% 50.00% host work – 30.00% inner (inlined) work
click row("host")
print [text("#code .cursor").slice(0, 6), text("#code .source").slice(0, 40)]
expect ["40.00%","40.00% 6 c = 3; work.c 60.00% 3 a = 1; b"]
key s
print text("#code .cursor")
expect 40.00% 6 c = 3;
click on("#code .source")
print text("#code .source").slice(0, 54)
expect 60.00% 3 a = 1; b = 2; } inlined inner 40.00% 6 c = 3;
key Enter
print text("#code .cursor").slice(0, 6)
expect 30.00%

# An inlined function opens on its own lines, also if those are of one that is inlined in it.
key /
type outer (inlined)
click row("outer")
print [text("#code .cursor").slice(0, 6), text("#code .instruction.marked .percent"), text("#code-notes")]
expect ["30.00%","30.00% 30.00%","Its lines are marked in host"]

open change.html
print text('#rows tr[title="host"], #rows tr[title="inner"]')
expect +16.67 50.00% 50.00% host work – – 30.00% inner (inlined) work

# A warning is in view, however far down the hottest instruction is.
open warning.html
click row("other")
print [code.scrollTop > 1000, isInView("#code .cursor"), isInView("#code-notes .problem")]
expect [true,true,true]
EOF
}

test_page_of_every_kind_of_code() {
    run 0 perfatlas flamegraph "${DEMO[@]}" --source-dir "$ROOT/tests/programs/demo" -o page.html
    drive page.html <<'EOF'
print text("#legend").match(/User|Inline|Kernel|Module|BPF|JIT/g).join(" ")
expect User Inline Kernel Module BPF
key /
type swap_keys
click row("swap_keys")
print [text("#code-notes").endsWith("marked in sift_down"), text("#code .marked").includes("keys[a] = keys[b];")]
expect [true,true]
EOF
    run 0 perfatlas flamegraph "${DEMO[@]}" --source-dir "$ROOT/tests/programs/demo" --no-annotate
    assert_lacks out 'keys\[a\]|40503'
}

# boxes FILE: "KIND NAME X WIDTH" for each box of a picture.
boxes() {
    python3 - "$1" <<'EOF'
import sys
from xml.etree import ElementTree

for box in ElementTree.parse(sys.argv[1]).iterfind("{*}g"):
    print(box.get("class"), box[0].text.split(" (")[0], box[1].get("x"), box[1].get("width"))
EOF
}

test_picture() {
    record perf.data
    run 0 perfatlas flamegraph --width 1024 --title '<b>' -o picture.svg
    boxes picture.svg | sort >found
    sort <<EOF | assert_text found
command server 12.0 799.0
command $HOSTILE\x1b\xff� 812.0 199.0
jit main 12.0 799.0
jit parse 12.0 499.0
jit write 512.0 199.0
unknown [unknown] in absent.so 712.0 99.0
jit $HOSTILE 812.0 199.0
jit parse 812.0 199.0
EOF
    assert_has picture.svg '^file-missing: '
    # The widest boxes come first, however deep the stacks are.
    assert_has picture.svg '>server .*<rect x="12.0" y="76"'
    run 0 perfatlas flamegraph --event page-faults --format svg
    assert_lacks out parse
    run 0 perfatlas flamegraph --max-stack 1 --format svg
    boxes out >found
    assert_has found '^cut \[cut: max-stack\] '
}

test_threads_same_page() {
    perfatlas flamegraph "${DEMO[@]}" --jobs 1 >alone
    perfatlas flamegraph "${DEMO[@]}" --jobs 4 | cmp - alone
}

test_refusals() {
    record perf.data
    run 2 perfatlas flamegraph --format png
    run 2 perfatlas flamegraph --width 5 -o picture.svg
    run 1 perfatlas flamegraph --comms nobody -o page.html
    assert_has err 'no samples'
    [[ ! -e page.html ]] || fail "a page was written"
}
