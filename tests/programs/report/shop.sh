# shellcheck shell=bash
# A small program, and recordings of it whose every share can be worked out on paper.

# An address within each function of the last build.
export SHOP HASH MIX LOOKUP STORE SERVE

# build_shop_as FILE PADDING
build_shop_as() {
    SHOP=$1
    gcc -O1 -g -fno-toplevel-reorder -static -nostdlib -Wl,--build-id,-e,serve -o "$SHOP" \
        -DPADDING="$2" "$ROOT/tests/programs/report/shop.c"
    inside() { echo "0x$(nm "$SHOP" | sed -n "s/ T $1\$//p")+$2"; }
    HASH=$(inside hash 0) MIX=$(inside in_mix 0) LOOKUP=$(inside lookup 1)
    STORE=$(inside store 1) SERVE=$(inside serve 1)
    objcopy --strip-symbol=in_mix "$SHOP"
}

build_shop() {
    build_shop_as shop 0
}

# record_shop FILE [KEY=VALUE...] <SCRIPT: a recording of process 100, which has the program mapped.
record_shop() {
    {
        echo "comm name=shop exec"
        echo "load path=$PWD/$SHOP file=$SHOP"
        cat
    } | mkrec "$@"
}

# Twenty samples: hash has 50% through lookup and 20% through store; lookup 15%, serve 10%, store 5%.
usual_samples() {
    cat <<END
sample chain=user,$HASH,$LOOKUP,$SERVE count=10
sample chain=user,$HASH,$STORE,$SERVE count=4
sample chain=user,$LOOKUP,$SERVE count=3
sample chain=user,$SERVE count=2
sample chain=user,$STORE,$SERVE
END
}

usual_shop() {
    build_shop
    usual_samples | record_shop perf.data
}

# Two threads on two CPUs, with 60% and 30%; and 10% in a file that is missing.
threads_shop() {
    build_shop
    record_shop perf.data <<END
mmap start=0x7000000 path=/missing/libgone.so build_id=aabbccdd
fork tid=101
comm tid=101 name="io worker"
sample chain=user,$HASH,$LOOKUP,$SERVE count=6 cpu=0
sample chain=user,$STORE,$SERVE count=3 tid=101 cpu=1
sample chain=user,0x7000123,$SERVE tid=101 cpu=1
END
}

# Periods of cycles: hash 750, store 250. Of faults: lookup 2.
event_samples() {
    cat <<END
event name=cycles type=0
event name=faults config=2
sample event=0 chain=user,$HASH,$SERVE period=250 count=3
sample event=0 chain=user,$STORE,$SERVE period=250
sample event=1 chain=user,$LOOKUP,$SERVE period=1 count=2
END
}

events_shop() {
    build_shop
    event_samples | record_shop perf.data
}

# Standard input without comments and blank lines.
rows() {
    grep -Ev '^(#|\s*$)' || true
}

# expect_rows FLAG... <<EOF
expect_rows() {
    run 0 perfatlas report "$@" </dev/null
    rows <out >table
    assert_text table
}
