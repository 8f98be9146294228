# shellcheck shell=bash
# The flame graph's page: its address, searching, and the ways between graph, table and code.
# shellcheck source=tests/page_lib.sh
source "$ROOT/tests/page_lib.sh"

LONG="store::map<$(printf 'std::pair<int,long>,%.0s' {1..25})int>::find"

# Of 1000: main > walk > walk > operator+ has 80, main > walk > operators 600, main > LONG 118, and
# 40 frames of `deep` under main lead to `rare`, with 1. Another thread has main > operator+ 200,
# and main > rare 1.
record() {
    {
        echo 'event clockid=1' && echo 'event name=page-faults config=2 clockid=1'
        functions main walk operator+ operators "$LONG" deep rare
        cat <<EOF
comm name=helper tid=101 time=0.6
sample chain=user,0x70200,0x70101,0x70101,0x70001 period=80 time=2
sample chain=user,0x70300,0x70101,0x70001 period=400
sample chain=user,0x70303,0x70101,0x70001 period=200
sample chain=user,0x70400,0x70001 period=118
sample chain=user,0x70600,$(printf '0x70501,%.0s' {1..40})0x70001 period=1
sample chain=user,0x70200,0x70001 period=200 tid=101
sample chain=user,0x70600,0x70001 period=1 tid=101
sample chain=user,0x70300,0x70101,0x70001 period=7 event=1
sample chain=user,0x70200,0x70101,0x70001 period=3 event=1 tid=101
sample chain=user,0x70400,0x70101,0x70001 period=1 event=1 tid=101
EOF
    } | mkrec perf.data
    run 0 perfatlas flamegraph -o page.html
}

test_address_holds_the_view() {
    local view='[document.getElementById("event").value, thread.selectedOptions[0].text, search.value,
        text("header [aria-pressed=true]"), text("#rows tr"), text("#selected").slice(0, 21), reset.hidden,
        text("#time-label")].join()'
    view=${view//$'\n'/}
    local expected='page-faults,helper 101 · 2,oper,Inverted,75.00% 75.00% operator+ [JIT],'
    expected+='operator+ 75.00% here,false,0.00450–0.00906 s (4.563 ms)'
    record
    drive page.html <<EOF
# Back undoes a zoom, and Forward does it again.
click at(0.1, 3)
click at(0.1, 4)
print text("#selected .name")
expect operators
do new Promise((done) => (onpopstate = done, history.back()))
hover at(0.95, 4)
print [text("#selected .name"), text("#tooltip .name"), reset.hidden]
expect ["walk","walk",false]
do new Promise((done) => (onpopstate = done, history.forward()))
print text("#selected .name")
expect operators

key e
do choose("thread", 1)
key i
drag [...when(0.5), ...when(0.999)]
click at(0.1, 1)
key /
type oper
do settled()
print $view
expect $expected
load location.reload()
print $view
expect $expected

# The menus agree with the data after leaving and coming back, and in a link.
do sessionStorage.link = location.hash
open about:blank
load history.back()
print $view
expect $expected
load location.assign(location.pathname)
print text("#totals")
expect 7 samples
do new Promise((done) => (onpopstate = done, location.hash = sessionStorage.link))
print $view
expect $expected

# An address that fits nothing.
open about:blank
open page.html#event=9&threads=77&time=5-2&direction=calls&around=x&zoom=1.z&box=d99&symbol=-4&sort=%3Cb%3E
print [text("#totals"), text("#selected .name"), text("#direction [aria-pressed=true]")]
expect ["7 samples","operators","Top down"]
EOF
}

# The page drives itself, and prints through dump(). Firefox is offline, and resolves no name.
test_reload_and_back_in_firefox() {
    need_command firefox-esr
    record
    mkdir profile
    printf 'user_pref("%s", %s);\n' browser.dom.window.dump.enabled true \
        dom.allow_scripts_to_close_windows true network.dns.disabled true network.proxy.type 0 \
        network.trr.mode 5 network.captive-portal-service.enabled false \
        network.connectivity-service.enabled false browser.sessionhistory.max_total_viewers 0 \
        browser.navigation.requireUserInteraction false dom.ipc.processPrelaunch.enabled false \
        datareporting.policy.dataSubmissionEnabled false >profile/user.js
    echo '<script>onload = () => setTimeout(() => history.back())</script>' >elsewhere.html
    cat >>page.html <<'EOF'
<script>
const byId = (id) => document.getElementById(id);
const tell = (step) => dump(`seen ${step}: ${[byId("event").value, byId("thread").value,
  byId("search").value, byId("totals").innerText, byId("rows").innerText.split(/\s+/).join(" ").trim(),
  byId("reset").hidden ? "whole" : "zoomed"].join()}\n`);
addEventListener("error", ({ message }) => (dump(`seen ${message}\n`), window.close()));
const set = (id, value, type) => Object.assign(byId(id), { value }).dispatchEvent(new Event(type));
const press = (key) => byId("graph").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const steps = [
  () => {
    set("event", "page-faults", "change");
    set("thread", "1", "change");
    set("search", "operator+", "input");
    for (const key of ["ArrowDown", "ArrowDown", "Enter"]) press(key);
    tell("chosen");
    location.reload();
  },
  () => (tell("reloaded"), location.assign("elsewhere.html")),
  () => {
    tell("returned");
    addEventListener("popstate", () => (tell("back"), window.close()));
    history.back();
  },
];
addEventListener("pageshow", () => setTimeout(() => {
  sessionStorage.step = Number(sessionStorage.step ?? -1) + 1;
  steps[sessionStorage.step]();
}));
</script>
EOF
    timeout 100 firefox-esr --headless --offline --no-remote --profile profile "file://$PWD/page.html" \
        >out 2>err </dev/null || fail "firefox failed: $(cat out err)"
    grep ^seen out >seen
    local view='page-faults,1,operator+,2 samples,75.00% 75.00% operator+ [JIT]'
    assert_text seen <<EOF
seen chosen: $view,zoomed
seen reloaded: $view,zoomed
seen returned: $view,zoomed
seen back: $view,whole
EOF
}

test_search_and_callers() {
    record
    drive page.html <<EOF
# Text is literal, until the switch; a name matches as the table shows it.
key /
type operator+
print text("#matched")
expect 28.00% matched
click on("#regex")
print text("#matched")
expect 88.00% matched
key /
type (
print text("#matched")
expect bad expression
click on("#regex")
key Escape
print text("#rows tr:nth-child(3) td:nth-child(3)")
expect store::map<…>::find
key /
type store::map<…>::find
print text("#matched")
expect 11.80% matched

# Enter goes from match to match, and brings a thin, deep box into view.
key Escape
key /
type rare
key Enter
print [text("#selected .facts").slice(0, 10), reset.hidden, graph.scrollTop > 400]
expect ["0.10% here",false,true]
hover at(0.5, app.graph.cursor.depth - graph.scrollTop / 20 - 0.4)
print text("#tooltip .name")
expect rare
key Enter
print [app.graph.cursor.depth, graph.scrollTop]
expect [3,0]
key Escape
key Escape

# Zooming brings the callees into view.
click row("deep")
key Enter
do graph.scrollTop = 200
click at(0.5, 10)
print graph.scrollTop
expect 360
key Escape

# Enter on a row goes to its boxes. Details and tooltips are of the direction that is shown.
click row("operator+")
key Enter
print text("#selected .facts").slice(0, 11)
expect 20.00% here
key Enter
print text("#selected .facts").slice(0, 10)
expect 8.00% here
hover at(0.1, 2)
key i
print [tooltip.hidden, text("#selected .facts")]
expect [true,"28.00% self · 28.00% total · [JIT]"]

# Without the level of threads, a function that they share is one box.
key i
key m
hover at(0.99, 1)
print text("#tooltip").slice(0, 17)
expect main 100.00% here
key m

# Callers and callees; a recursion counts once.
key c
hover above(0.1, 1)
print text("#tooltip").slice(0, 16)
expect main 20.00% here
hover above(0.9, 2)
print text("#tooltip").slice(0, 15)
expect walk 8.00% here
click row("walk")
hover above(0.99, 1)
print text("#tooltip").slice(0, 16)
expect main 68.00% here
hover at(0.95, 1)
print text("#tooltip").slice(0, 15)
expect walk 8.00% here
key r
hover at(0.95, 1)
print text("#tooltip").slice(0, 20)
expect operator+ 8.00% here
click at(0.5, 0)
key ArrowUp
print text("#selected .name")
expect main
key ArrowDown
key ArrowDown
print text("#selected .name")
expect operators
EOF
}

test_keys_names_and_a_narrow_window() {
    local focus='document.activeElement.closest("[id]").id, text("#selected .name"),
        getComputedStyle(document.activeElement.closest("#graphs") ?? document.activeElement).outline'
    focus=${focus//$'\n'/}
    local ring='rgb(121, 168, 255) solid 2px'
    record
    drive page.html <<EOF
# Tab keeps the selection, and the focus shows on a dark page.
key t
click at(0.1, 3)
key Escape
key Tab
key Shift+Tab
print [$focus]
expect ["graph","walk","$ring"]
key Tab
key Tab
key Tab
print [$focus, text("#rows :focus"), app.graph.cursor.depth]
expect ["rows","walk","$ring","0.00% 68.00% walk [JIT]",3]
key Home
key Tab
print [$focus]
expect ["code","operators","$ring"]

# Jumps, and the hottest lines.
print text("#code .cursor").slice(0, 16)
expect 66.67% 70300 jmp
key Enter
print text("#code .cursor")
expect 33.33% 70303 retq
key Backspace
key ArrowDown
print text("#code .cursor")
expect 70302 nop
key h
key h
print text("#code .cursor")
expect 33.33% 70303 retq

# A long name.
click row("$LONG")
do window.isCut = () => selected.firstChild.scrollHeight > selected.firstChild.clientHeight
print isCut()
expect true
click on("#whole-name")
print isCut()
expect false
do document.oncopy = () => window.copied = String(getSelection())
click on("#copy-name")
print copied
expect $LONG

size 420 800
print [...document.querySelectorAll("header *, #plot, canvas, #panes > *, #actions *")].filter((each) => each.getBoundingClientRect().right > 420).length
expect 0
print [document.documentElement.scrollWidth <= 420, isInView("#search"), isInView("#graph")]
expect [true,true,true]
click at(0.1, 4)
do code.scrollIntoView()
print [text("#selected .name"), isInView("#code .cursor")]
expect ["operators",true]
EOF
}
