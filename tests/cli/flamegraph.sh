# shellcheck shell=bash
# The flame graph: the page in a real browser, and the picture.

DEMO=(-i "$FIXTURES/demo/perf.data" --buildid-dir "$FIXTURES/demo/buildid-cache")
HOSTILE='</script><img src=x onerror=alert(1)><!--&amp;'

# Defines for the page: at(x, row), the middle of a row at a fraction of the graph's width;
# shade(x, row), what is drawn there; and text(selector), what the user reads in those elements.
PAGE_HELPERS='print void Object.assign(window, {
    at: (x, row) => (({left, top, width}) => [left + x * width, top + 20 * row + 17])
        (canvas.getBoundingClientRect()),
    shade: (x, row) => canvas.getContext("2d")
        .getImageData(x * canvas.width, 20 * row + 17, 1, 1).data.join(),
    text: (selector) => [...document.querySelectorAll(selector)]
        .map((each) => each.innerText).join(" ").replace(/\s+/g, " ").trim()})'

# drive PAGE <<EOF: runs a script of `browse`, in which "expect TEXT" follows each print.
drive() {
    need_command chromium
    cat >script
    { echo 'size 1000 700' && echo "${PAGE_HELPERS//$'\n'/ }" && grep -v ^expect script; } |
        browse "$1" | tail -n +2 >seen
    sed -n 's/^expect *//p' script | assert_text seen
}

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

# Search.
print void (window.before = [shade(0.2, 3), shade(0.6, 3)])
expect undefined
key /
type pars|nothing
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
print (thread.selectedIndex = 1, thread.dispatchEvent(new Event("change")), text("#rows tr:first-child"))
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
    drive page.html <<EOF
print text("#rows tr:nth-child(-n+2)")
expect +20.00 70.00% 70.00% parse [JIT] −13.33 20.00% 20.00% write [JIT]
print [0.2, 0.6].map((x) => shade(x, 3).split(",")).map(([red, , blue]) => red - blue > 0)
expect [true,false]
EOF
    run 0 perfatlas flamegraph -i new.data --base old.data --format svg
    assert_has out '>parse \(1 samples, 50.00%, own share \+20.00\)'
    assert_has out '>write \(1 samples, 20.00%, own share -13.33\)'
}

test_page_of_every_kind_of_code() {
    run 0 perfatlas flamegraph "${DEMO[@]}" --source-dir "$ROOT/tests/programs/demo" -o page.html
    drive page.html <<'EOF'
print text("#legend li:not(.absent)").replace(/ ?[0-9.]+%/g, "").replace(/ Unknown| Cut stack/g, "")
expect User Inline Kernel Module BPF
key /
type swap_keys
click (({x, y}) => [x + 200, y + 10])(rows.firstChild.getBoundingClientRect())
print [text("#selected").endsWith("Shown in sift_down"), text("#code").includes("keys[a] = keys[b];")]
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
