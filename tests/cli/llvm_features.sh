# shellcheck shell=bash
# Extensions of each architecture, with every LLVM that is installed. LLVM_LIBRARIES may list others.

# decodes ARCH ENDIAN [VERSION:HEX:MNEMONIC...]: each instruction, from that version of LLVM on.
decodes() {
    local library version item first hex mnemonic libraries
    read -ra libraries <<<"${LLVM_LIBRARIES:-$(echo /usr/lib/*/libLLVM-[0-9][0-9].so)}"
    [[ -e ${libraries[0]} ]] || skip "needs LLVM"
    for library in "${libraries[@]}"; do
        version=${library##*-} version=${version%%.*}
        for item in "${@:3}"; do
            IFS=: read -r first hex mnemonic <<<"$item"
            ((version < first)) || echo "$hex $mnemonic"
        done >wanted
        mkjitdump <<<"load 1 70000 $(cut -d' ' -f1 wanted | tr -d '\n') code" >jit-100.dump
        mkrec perf.data "arch=$1" "endian=$2" <<EOF
event clockid=1
mmap start=0x1000 path=/run/jit-100.dump
mmap start=0x70000
sample ip=0x70000
EOF
        PERFATLAS_LLVM=$library run 0 perfatlas annotate --disassembler llvm --json
        assert_text err </dev/null
        jq -r '.functions[0].lines[] | .bytes + " " + (.text | split(" ")[0])' out >found
        assert_text found <wanted
    done
}

test_riscv() {
    decodes riscv64 little 13:3325b520:sh1add 13:13150560:clz 13:d7801102:vadd.vv \
        13:3315b528:bset 17:3355b50e:czero.eqz 13:5385a502:fadd.d
}

test_arm64() {
    decodes aarch64 little 13:200c02ce:eor3 13:20ec220e:fmlal 13:20b00245:bext \
        13:2048284e:aese 14:40040119:cpyfp 16:2020c0da:abs
}

test_arm() {
    decodes armv7l little 13:420041e1:crc32w 13:020d21fc:vsdot.s8
}

test_other_architectures() {
    decodes s390x big 13:b93b0000:nnpa
    decodes ppc64le little 13:b829837c:cfuged
    decodes sparc64 big 13:89b00a02:fpadd16
}
