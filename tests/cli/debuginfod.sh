# shellcheck shell=bash
# Downloads, from Debian's server on loopback.
# shellcheck source=tests/programs/files/helpers.sh
source "$ROOT/tests/programs/files/helpers.sh"
# shellcheck source=tests/remedy_lib.sh
source "$ROOT/tests/remedy_lib.sh"

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# serve FOLDER BUILD_ID: returns once the server has that file.
serve() {
    local port
    port=$(free_port)
    gcc -shared -fPIC -o loopback_only.so "$ROOT/tests/programs/files/loopback_only.c"
    LD_PRELOAD=$PWD/loopback_only.so debuginfod -d :memory: -p "$port" -c 1 -F "$1" &>server.log &
    # shellcheck disable=SC2064
    trap "kill -KILL $!" EXIT
    export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1
    for _ in {1..300}; do
        rm -rf probe
        DEBUGINFOD_CACHE_PATH=probe debuginfod-find debuginfo "$2" &>/dev/null &&
            DEBUGINFOD_CACHE_PATH=probe debuginfod-find executable "$2" &>/dev/null && return
        sleep 0.1
    done
    fail "the server did not start: $(<server.log)"
}

test_program_debug_file_and_source_are_fetched() {
    need_command debuginfod
    export DEBUGINFOD_CACHE_PATH=$PWD/downloads
    mkdir served
    cp "$ROOT/tests/programs/files/hot.c" served
    gcc -O1 -g -nostdlib -Wl,-e,main,--build-id -o program "$PWD/served/hot.c"
    record_in perf.data program hot
    objcopy --only-keep-debug program served/debug
    strip -o served/program program
    rm program
    serve served "$(build_id_of served/program)"

    DEBUGINFOD_URLS='' assert_refused file-missing perf.data
    [[ ! -e downloads ]] || fail "the client ran without DEBUGINFOD_URLS"
    assert_equal "$(names perf.data)" hot
    # The source is still at its path here, but a bundle does not look there.
    DEBUGINFOD_URLS='' perfatlas pack -o bare.atlas >report
    run 0 perfatlas annotate -i bare.atlas hot
    assert_has out 'round \* 40503'
}

test_remedy_for_a_stripped_file() {
    need_command debuginfod
    export DEBUGINFOD_CACHE_PATH=$PWD/downloads
    mkdir served
    build_hot served/program hot
    strip -o program served/program
    record_in perf.data served/program hot "path=$PWD/program"
    advised no-symbols 'set [A-Z_]+'
    serve served "$(build_id_of program)"
    local url=$DEBUGINFOD_URLS
    unset DEBUGINFOD_URLS
    export "${ADVICE[1]}=$url"
    assert_seen ';hot '
}

test_remedy_for_a_slow_server() {
    need_command debuginfod
    build_hot program hot
    record_in perf.data program hot
    mv program served
    coproc python3 -c 'import http.server, time
class Slow(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        time.sleep(2.5)
        return "served"
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Slow)
print(server.server_port, flush=True)
server.serve_forever()' 2>server.log
    # shellcheck disable=SC2064
    trap "kill $COPROC_PID 2>/dev/null || true" EXIT
    local port
    read -r port <&"${COPROC[0]}"
    export DEBUGINFOD_CACHE_PATH=$PWD/downloads DEBUGINFOD_TIMEOUT=1 no_proxy=127.0.0.1
    export DEBUGINFOD_URLS=http://127.0.0.1:$port
    assert_refused file-missing perf.data
    told 'raise [A-Z_]+'
    export "${ADVICE[1]}=60"
    assert_equal "$(names perf.data)" hot
}

test_silent_server_is_given_up_on() {
    need_command debuginfod
    coproc python3 -c 'import signal, socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
signal.pause()'
    # shellcheck disable=SC2064
    trap "kill $COPROC_PID" EXIT
    local port number
    read -r port <&"${COPROC[0]}"
    for number in {10..40}; do
        echo "mmap pid=$number start=0x1000 path=/absent/$number build_id=0123456789abcd$number"
        echo "sample pid=$number ip=0x1000"
    done | mkrec perf.data
    export DEBUGINFOD_CACHE_PATH=$PWD/downloads DEBUGINFOD_TIMEOUT=1 no_proxy=127.0.0.1
    DEBUGINFOD_URLS=http://127.0.0.1:$port assert_refused file-missing perf.data
    assert_has err "debuginfod: timed out"
    (($(find downloads -mindepth 1 -maxdepth 1 -type d | wc -l) <= 1)) || fail "it asked again"
}

test_download_of_unknown_size_outlasts_the_silence_limit() {
    need_command debuginfod
    build_hot program hot
    record_in perf.data program hot
    mv program served
    coproc python3 -c 'import socket, time
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
client = server.accept()[0]
client.recv(65536)
client.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
for chunk in [open("served", "rb").read()] + [bytes(1 << 16)] * 85 + [b""]:
    client.sendall(b"%x\r\n%s\r\n" % (len(chunk), chunk))
    time.sleep(0.05)'
    # shellcheck disable=SC2064
    trap "kill $COPROC_PID 2>/dev/null || true" EXIT
    local port
    read -r port <&"${COPROC[0]}"
    export DEBUGINFOD_CACHE_PATH=$PWD/downloads DEBUGINFOD_TIMEOUT=2 no_proxy=127.0.0.1
    assert_equal "$(DEBUGINFOD_URLS=http://127.0.0.1:$port names perf.data)" hot
}
