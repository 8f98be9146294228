# shellcheck shell=bash
# For tests that drive the flame graph's page in a browser.

# For the scripts of `drive`. Fractions are of the width of the graph, or of the timeline.
#   at(x, row)        the middle of a row of the graph; above(x, row): of the callers, from 1
#   shade(x, row)     what is drawn there
#   when(x, track)    a point of the timeline: on a thread's track, or else on the strip
#   text(selector)    what the user reads in those elements
#   on(selector)      a point in the first of them; row(name): in that function's row
#   isInView(selector), choose(menu, index), settled() (the address is up to date)
# shellcheck disable=SC2016
PAGE_HELPERS='define {
    const box = (selector) => document.querySelector(selector).getBoundingClientRect();
    const middle = ({left, top, width, height}) => [left + Math.min(width / 2, 200), top + height / 2];
    Object.assign(window, {
    at: (x, row) => (({left, top, width}) => [left + x * width, top + 20 * row + 17])
        (box("#graph canvas")),
    above: (x, row) => (({left, bottom, width}) => [left + x * width, bottom - 20 * row + 10])
        (box("#callers canvas")),
    shade: (x, row) => ((canvas) => canvas.getContext("2d")
        .getImageData(x * canvas.width, 20 * row + 15, 1, 1).data.join())
        (document.querySelector("#graph canvas")),
    when: (x, track) => [box("#ranges").left + x * box("#ranges").width,
        track === undefined ? box("#strip").top + 30 : box("#tracks").top + 15 * track + 7],
    text: (selector) => [...document.querySelectorAll(selector)]
        .map((each) => each.innerText).join(" ").replace(/\s+/g, " ").trim(),
    on: (selector) => middle(box(selector)),
    row: (name) => on(`#rows tr[title="${name}"]`),
    isInView: (selector) => document.querySelector(selector)
        .contains(document.elementFromPoint(...on(selector))),
    choose: (id, index) => void Object.assign(document.getElementById(id), {selectedIndex: index})
        .dispatchEvent(new Event("change")),
    settled: async () => {
        while (app.address.unwritten !== null) await new Promise((done) => setTimeout(done, 10));
    }})}'

# drive PAGE <<EOF: runs a script of `browse`. "expect TEXT" follows each print, and "do SCRIPT" is
# a print of nothing.
drive() {
    need_command chromium
    sed -E 's/^do (.*)/print (async () => (await (\1), "done"))()\nexpect done/' >script
    { printf '%s\n' 'size 1000 800' "${PAGE_HELPERS//$'\n'/ }" "open $1" && grep -v ^expect script; } |
        browse >seen
    sed -n 's/^expect *//p' script | assert_text seen
}

# functions NAME...: writes a jitdump, and prints the lines of mkrec that load it. The Nth function,
# from 0, is at 0x70N00: a jump over a nop, and a return.
functions() {
    local name address=$((0x70000))
    for name; do
        printf 'load 0.6 %x eb0190c3 %s\n' "$address" "$name"
        address=$((address + 256))
    done | mkjitdump >jit-100.dump
    printf '%s\n' 'comm name=server time=0.1' 'mmap start=0x1000 path=/run/jit-100.dump time=0.5' \
        'mmap start=0x70000 len=0x10000 time=0.5'
}
