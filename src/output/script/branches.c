/* Branch stacks, and the branches of a trace. */
#include "output/script/address.h"
#include "output/script/printer.h"

enum {
    BRANCH_TYPE_EXTENDED = 15,
    FLAGS_WIDTH = 21,
    INDENT = 4,
    INDENT_LIMIT = 256,
    CALL_COLUMN = 32
};

const char *branch_type_name(const struct branch *branch)
{
    static const char *const types[] = {"",         "COND", "UNCOND",  "IND",    "CALL",
                                        "IND_CALL", "RET",  "SYSCALL", "SYSRET", "COND_CALL",
                                        "COND_RET", "ERET", "IRQ",     "SERROR", "NO_TX"};
    static const char *const extended[] = {"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
                                           "ARCH_2",     "ARCH_3",     "ARCH_4",     "ARCH_5"};
    if (branch->type < BRANCH_TYPE_EXTENDED)
        return types[branch->type];
    return branch->new_type < COUNT_OF(extended) ? extended[branch->new_type] : "";
}

const char *branch_speculation_name(const struct branch *branch)
{
    static const char *const names[] = {"", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
                                        "SPEC_CORRECT_PATH"};
    return names[branch->speculation & 3];
}

static void add_branch_facts(struct text *out, const struct branch *branch)
{
    static const char *const prediction[] = {"/-", "/P", "/M", "/M"};
    text_add(out, prediction[branch->mispredicted << 1 | branch->predicted]);
    text_add(out, branch->not_taken ? "N" : "");
    text_add(out, branch->in_transaction ? "/X" : "/-");
    text_add(out, branch->aborted ? "/A/" : "/-/");
    text_add_unsigned(out, branch->cycles, 0);
    text_add_char(out, '/');
    text_add(out, branch_type_name(branch));
    text_add_char(out, '/');
    text_add(out, branch->speculation ? branch_speculation_name(branch) : "-");
    text_add_char(out, ' ');
}

static void add_branch_end(struct text *out, struct printer *printer, uint64_t fields,
                           const struct view *view, uint64_t address)
{
    bool is_bare = (fields & FIELD_BRSTACK) && !(fields & FIELD_DSO);
    const struct frame *frame =
        is_bare ? NULL : lookup_frame(printer->lookup, view, MODE_UNKNOWN, address, false);
    if (is_bare || (fields & FIELD_BRSTACK) || !(fields & FIELD_BRSTACKSYM)) {
        text_add(out, "0x");
        text_add_hex(out, is_bare || (fields & FIELD_BRSTACK) ? address : frame->file_offset, 0);
    } else if (frame->function) {
        text_add(out, frame->function->name);
        text_add(out, "+0x");
        text_add_hex(out, frame->address - frame->function->start, 0);
    } else {
        text_add(out, "[unknown]");
    }
    if (!is_bare)
        add_frame_name(out, fields & (FIELD_DSO | FIELD_DSOFF), frame);
}

void add_branch_stack(struct text *out, struct printer *printer, uint64_t fields,
                      const struct named_sample *sample)
{
    for (size_t i = 0; i < sample_branch_count(&sample->fields); i++) {
        struct branch branch = sample_branch(&sample->fields, i);
        if ((fields & FIELD_BRSTACK) || !(fields & FIELD_BRSTACKSYM))
            text_add_char(out, ' ');
        add_branch_end(out, printer, fields, &sample->view, branch.from);
        text_add_char(out, '/');
        add_branch_end(out, printer, fields, &sample->view, branch.to);
        add_branch_facts(out, &branch);
    }
}

static const char *flow_name(uint32_t flow)
{
    switch (flow ^ FLOW_BRANCH) {
    case 0:
        return "jmp";
    case FLOW_CALL:
        return "call";
    case FLOW_RETURN:
        return "return";
    case FLOW_CONDITIONAL:
        return "jcc";
    case FLOW_CALL | FLOW_INTERRUPT:
        return "int";
    case FLOW_RETURN | FLOW_INTERRUPT:
        return "iret";
    case FLOW_CALL | FLOW_SYSCALL:
        return "syscall";
    case FLOW_RETURN | FLOW_SYSCALL:
        return "sysret";
    case FLOW_ASYNC:
        return "async";
    case FLOW_CALL | FLOW_ASYNC | FLOW_INTERRUPT:
        return "hw int";
    case FLOW_ABORT:
        return "tx abrt";
    case FLOW_CALL | FLOW_VM_ENTRY:
        return "vmentry";
    case FLOW_CALL | FLOW_VM_EXIT:
        return "vmexit";
    default:
        return NULL;
    }
}

void add_flow_flags(struct text *out, uint32_t flow)
{
    static const char letters[] = "bcrosyiABExgh";
    const uint32_t remarks = FLOW_TRACE_BEGIN | FLOW_TRACE_END | FLOW_IN_TRANSACTION |
                             FLOW_MISPREDICTED | FLOW_NOT_TAKEN;
    text_add(out, "  ");
    size_t end = out->size + FLAGS_WIDTH;
    const char *name = flow_name(flow & ~remarks);
    if (name) {
        if (flow & (FLOW_TRACE_BEGIN | FLOW_TRACE_END))
            text_add(out, flow & FLOW_TRACE_BEGIN ? "tr strt " : "tr end  ");
        text_add(out, name);
        if (flow & FLOW_MISPREDICTED)
            text_add(out, flow & FLOW_NOT_TAKEN ? "/miss,not_taken/" : "/miss/");
        else if (flow & FLOW_NOT_TAKEN)
            text_add(out, "/not_taken/");
        if (flow & FLOW_IN_TRANSACTION)
            text_add_padded(out, "(x)", (int)(end - MIN(end, out->size)));
    } else {
        for (size_t bit = 0; letters[bit]; bit++)
            if (flow >> bit & 1)
                text_add_char(out, letters[bit]);
    }
    text_repeat(out, ' ', end - MIN(end, out->size) + 1);
}

void add_ipc(struct text *out, const struct sample *sample)
{
    if (!sample->instructions || !sample->cycles)
        return;
    unsigned hundredths = (unsigned)(UINT64_C(100) * sample->instructions / sample->cycles);
    text_format(out, " \t IPC: %u.%02u (%u/%u) ", hundredths / 100, hundredths % 100,
                sample->instructions, sample->cycles);
}

void add_call_indent(struct text *out, const struct printer *printer, uint64_t fields,
                     const struct named_sample *sample, const struct frame *target)
{
    uint32_t flow = sample->fields.flow;
    bool enters = flow & (FLOW_CALL | FLOW_TRACE_BEGIN);
    const struct frame *shown = enters ? target : sample->frame;
    uint64_t address = enters ? sample->fields.addr : sample->fields.ip;
    if ((fields & FIELD_DSO) && !(fields & (FIELD_IP | FIELD_ADDR))) {
        text_add_char(out, '(');
        text_add_padded(out, sample->frame->object->path, -printer->script->options->dso_width);
        text_add(out, ")\t");
    }
    size_t start = out->size;
    if (enters || (flow & (FLOW_RETURN | FLOW_TRACE_END))) {
        text_repeat(out, ' ', INDENT * MIN(sample->fields.call_depth, INDENT_LIMIT));
        if (shown->function)
            text_add(out, shown->function->name);
        else if (address)
            add_address(out, address);
    }
    size_t length = out->size - start;
    text_repeat(out, ' ', (length + INDENT + CALL_COLUMN - 1) / CALL_COLUMN * CALL_COLUMN - length);
}
