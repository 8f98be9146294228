/*
 * LLVM's C interface cannot list features, and it prints a warning for each one that it lacks.
 * Those that give a standard encoding another meaning are left out: RISC-V's Zfinx, Zcmp, Zcmt and
 * vendors' extensions, and Arm's M profile.
 */
#include "disasm/llvm_features.h"

#include "base/array.h"

#include <elf.h>

static const struct {
    uint16_t machine;
    uint8_t first; /* version */
    uint8_t last;  /* 0: it is still there */
    const char *names;
} features[] = {
    {EM_AARCH64, 13, 14,
     "+v8.7a,+aes,+sha2,+sha3,+sm4,+fullfp16,+fp16fml,+mte,+rand,+ls64,+tme,+spe,+brbe,+rme,+f32mm,"
     "+f64mm,+sve2,+sve2-aes,+sve2-bitperm,+sve2-sha3,+sve2-sm4,+sme,+sme-f64,+sme-i64"},
    {EM_AARCH64, 14, 14, "+v9.3a"},
    {EM_AARCH64, 15, 0, "+all"},

    {EM_ARM, 13, 0, "+v8.7a,+crc,+crypto,+dotprod,+fullfp16,+fp16fml,+bf16,+i8mm,+ras,+sb"},
    {EM_ARM, 16, 0, "+clrbhb"},

    {EM_RISCV, 13, 0, "+m,+a,+f,+d,+c"},
    {EM_RISCV, 13, 13,
     "+experimental-v,+experimental-zfh,+experimental-zba,+experimental-zbb,+experimental-zbc,"
     "+experimental-zbs"},
    {EM_RISCV, 14, 0, "+v,+zfh,+zba,+zbb,+zbc,+zbs,+zk,+zks"},
    {EM_RISCV, 15, 0, "+zicbom,+zicbop,+zicboz,+zihintpause"},
    {EM_RISCV, 16, 0, "+h,+svinval"},
    {EM_RISCV, 16, 16, "+experimental-zawrs"},
    {EM_RISCV, 17, 0, "+zawrs,+zcb,+zicsr,+zifencei,+zvfh"},
    {EM_RISCV, 17, 17,
     "+experimental-zicond,+experimental-zfa,+experimental-zvbb,+experimental-zvbc,"
     "+experimental-zvkng,+experimental-zvksg"},
    {EM_RISCV, 17, 19, "+experimental-zacas"},
    {EM_RISCV, 18, 0, "+zicond,+zfa,+zihintntl,+zvbb,+zvbc,+zvkng,+zvksg"},
    {EM_RISCV, 19, 0, "+zabha,+zimop,+zcmop,+zfbfmin,+zvfbfmin,+zvfbfwma"},
    {EM_RISCV, 20, 0, "+zacas"},
    {EM_RISCV, 21, 0, "+q"},
    {EM_RISCV, 22, 0, "+zalasr"},

    {EM_SPARCV9, 13, 0, "+popc,+vis,+vis2,+vis3"},
    {EM_SPARCV9, 21, 0, "+crypto,+osa2011,+ua2005,+ua2007"},
};

const char *llvm_cpu(uint16_t machine, unsigned version)
{
    if (machine == EM_S390)
        return version >= 20 ? "arch15" : "arch14";
    return machine == EM_PPC64 ? "future" : "";
}

void llvm_add_features(struct text *list, uint16_t machine, unsigned version)
{
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (features[i].machine == machine && features[i].first <= version &&
            (!features[i].last || version <= features[i].last))
            text_format(list, "%s%s", list->size ? "," : "", features[i].names);
}
