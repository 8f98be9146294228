/*
 * mkrec OUT [KEY=VALUE...] <SCRIPT: compiles a script into a perf.data file ("-": standard output).
 * The arguments override the script's `recording` line.
 *
 *     recording arch=aarch64
 *     comm name=demo exec
 *     load path=/opt/demo file=./demo base=0x10000
 *     sample ip=0x10540 chain=user,0x10540,0x10600
 *
 * A line is a verb and KEY=VALUE words; a bare KEY is KEY=1, and # starts a comment.
 *   number  decimal or 0x hexadecimal, or a sum such as 0x1000+16
 *   time    seconds, as `script` prints them
 *   text    may be in "quotes", with the escapes \n \r \t \e \s (space) \\ \xNN
 *   FIELDS  a list of u8:N u16:N u32:N u64:N hex:BYTES text:T (bare) name:T (terminated, padded to
 *           8) string:T (with its length, as in features) zeros:N align:N file:PATH. A bare number
 *           is as wide as the one before it, at first 64 bits.
 *
 * Headers, anywhere in the script:
 *   recording  arch=x86_64 (empty: none) endian=little|big form=file|pipe|headerless
 *              compress=none|zstd|zstd2 chunk=1000 attr_size=128 narrow_longs old_magic unfinished
 *              host=testhost release=6.1.0-test (empty: none) version= cpuid= cpus=4 (0: none)
 *   event      name=cpu-clock type=1 config=0 period=1000 freq= flags=sample_id_all,...
 *              fields=ip,tid,... read_format=id,group,... branch_type= regs_mask= iregs_mask=
 *              stack_size= clockid= max_stack=
 *              Without this line there is one event. Without `fields` they are ip, tid, time,
 *              period, identifier (for several events) and whatever the event's samples give.
 *   build_id   path= id=HEX mode=user pid=-1
 *   clock      wall=TIME time=TIME clockid=1
 *   feature    id= body=FIELDS (a repeat adds to the body)
 *
 * Records. Each also takes pid=100 tid=PID cpu=0 event=0 (an index) misc= no_id
 * mode=user|kernel|hypervisor|guest_kernel|guest_user|unknown, and time=, by default 1 ms after the
 * latest record, from 1.001.
 *   default    any keys, for all records that follow
 *   sample     ip= (kernel mode if bit 63 is set) period= addr= count=1 (repeats, 1 ms apart)
 *              chain=kernel,N,...,user,N,... (also deferred, hypervisor, guest, guest_kernel and
 *              guest_user; ip defaults to its first address) read=N,... raw=FIELDS aux=FIELDS
 *              branches=FROM/TO[/FLAGS],... regs=INDEX:N,... iregs=INDEX:N,... abi=64|32|0
 *              stack=FIELDS weight= data_src= transaction= phys_addr= cgroup= data_page_size=
 *              code_page_size= hw_index=
 *   mmap       start= len=0x1000 offset=0 path=//anon prot=r,x shared old (MMAP, not MMAP2), and
 *              build_id=HEX, or stat=FILE (its device and inode), or major= minor= inode=
 *              generation=
 *   load       path= file=PATH base=0 identity=build_id|inode|none old: an mmap for each executable
 *              segment of the ELF file `file`
 *   kernel     start= len=0x1000000 ref=_text offset=START build_id=HEX
 *   module     start= len=0x1000 path= build_id=HEX
 *   comm       name= exec
 *   fork, exit ppid=PID ptid=PPID
 *   ksymbol    start= len= name= type=bpf|ool unregister
 *   poke       address= old=HEX new=HEX
 *   switch     out preempt other_pid= other_tid= (these two make it CPU-wide)
 *   lost       count=
 *   round
 *   raw        type= body=FIELDS payload=FIELDS (after the record, outside its size)
 *   bytes      body=FIELDS (no header: damage)
 */
#include "base/lines.h"
#include "writer/script.h"
#include "writer/writer.h"

#include <fcntl.h>
#include <gelf.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <elfutils/libdwelf.h>

enum { MILLISECOND = 1000000, PAGE = 0x1000, PROT_EXECUTE = 4 };

struct compiler {
    struct arena arena;
    statement_list statements;
    struct writer *writer;
    bool big_endian;
    uint64_t latest_time;
};

static const struct named_value modes[] = {{"unknown", MODE_UNKNOWN},
                                           {"kernel", MODE_KERNEL},
                                           {"user", MODE_USER},
                                           {"hypervisor", MODE_HYPERVISOR},
                                           {"guest_kernel", MODE_GUEST_KERNEL},
                                           {"guest_user", MODE_GUEST_USER},
                                           {0}};

static const struct named_value markers[] = {{"kernel", CHAIN_KERNEL},
                                             {"user", CHAIN_USER},
                                             {"deferred", CHAIN_USER_DEFERRED},
                                             {"hypervisor", CHAIN_HYPERVISOR},
                                             {"guest", CHAIN_GUEST},
                                             {"guest_kernel", CHAIN_GUEST_KERNEL},
                                             {"guest_user", CHAIN_GUEST_USER},
                                             {0}};

/* A sample's keys have the same names. */
static const struct named_value sample_fields[] = {{"ip", SAMPLE_IP},
                                                   {"tid", SAMPLE_TID},
                                                   {"time", SAMPLE_TIME},
                                                   {"addr", SAMPLE_ADDR},
                                                   {"read", SAMPLE_READ},
                                                   {"chain", SAMPLE_CALLCHAIN},
                                                   {"id", SAMPLE_ID},
                                                   {"cpu", SAMPLE_CPU},
                                                   {"period", SAMPLE_PERIOD},
                                                   {"stream_id", SAMPLE_STREAM_ID},
                                                   {"raw", SAMPLE_RAW},
                                                   {"branches", SAMPLE_BRANCH_STACK},
                                                   {"regs", SAMPLE_REGS_USER},
                                                   {"stack", SAMPLE_STACK_USER},
                                                   {"weight", SAMPLE_WEIGHT},
                                                   {"data_src", SAMPLE_DATA_SRC},
                                                   {"identifier", SAMPLE_IDENTIFIER},
                                                   {"transaction", SAMPLE_TRANSACTION},
                                                   {"iregs", SAMPLE_REGS_INTR},
                                                   {"phys_addr", SAMPLE_PHYS_ADDR},
                                                   {"aux", SAMPLE_AUX},
                                                   {"cgroup", SAMPLE_CGROUP},
                                                   {"data_page_size", SAMPLE_DATA_PAGE_SIZE},
                                                   {"code_page_size", SAMPLE_CODE_PAGE_SIZE},
                                                   {"weight_struct", SAMPLE_WEIGHT_STRUCT},
                                                   {0}};

static const struct named_value attr_flags[] = {
    {"exclude_user", ATTR_EXCLUDE_USER},
    {"exclude_kernel", ATTR_EXCLUDE_KERNEL},
    {"sample_id_all", ATTR_SAMPLE_ID_ALL},
    {"exclude_callchain_user", ATTR_EXCLUDE_CALLCHAIN_USER},
    {"write_backward", ATTR_WRITE_BACKWARD},
    {0}};

static const struct named_value read_formats[] = {
    {"enabled", WRITER_READ_ENABLED}, {"running", WRITER_READ_RUNNING}, {"id", WRITER_READ_ID},
    {"group", WRITER_READ_GROUP},     {"lost", WRITER_READ_LOST},       {0}};

static const struct named_value branch_types[] = {{"user", 1},
                                                  {"kernel", 2},
                                                  {"any", 8},
                                                  {"call_stack", BRANCH_SAMPLE_CALL_STACK},
                                                  {"hw_index", WRITER_BRANCH_HW_INDEX},
                                                  {"counters", WRITER_BRANCH_COUNTERS},
                                                  {0}};

static bool is_verb(const struct statement *statement, const char *verb)
{
    return same_string(statement->verb, verb);
}

static void add_text_feature(struct writer *writer, unsigned feature, const char *text)
{
    if (*text)
        writer_string_feature(writer, feature, text);
}

static void create_writer(struct compiler *compiler, const struct statement *line)
{
    static const struct named_value orders[] = {{"little", 0}, {"big", 1}, {0}};
    static const struct named_value forms[] = {{"file", 0}, {"pipe", 1}, {"headerless", 2}, {0}};
    static const struct named_value methods[] = {
        {"none", 0}, {"zstd", RECORD_COMPRESSED}, {"zstd2", RECORD_COMPRESSED2}, {0}};
    compiler->big_endian = get_named(line, "endian", orders, 0);
    struct writer *writer = compiler->writer = writer_create(&(struct writer_options){
        .big_endian = compiler->big_endian,
        .pipe = get_named(line, "form", forms, 0) == 1,
        .headerless = get_named(line, "form", forms, 0) == 2,
        .compression = (uint32_t)get_named(line, "compress", methods, 0),
        .chunk_size = get_number(line, "chunk", 0),
        .attr_size = (uint32_t)get_number(line, "attr_size", 0),
        .narrow_longs = get_number(line, "narrow_longs", 0),
        .old_magic = get_number(line, "old_magic", 0),
        .unfinished = get_number(line, "unfinished", 0),
    });
    add_text_feature(writer, WRITER_ARCH, get_text(line, "arch", "x86_64"));
    add_text_feature(writer, WRITER_HOSTNAME, get_text(line, "host", "testhost"));
    add_text_feature(writer, WRITER_OS_RELEASE, get_text(line, "release", "6.1.0-test"));
    add_text_feature(writer, WRITER_VERSION, get_text(line, "version", ""));
    add_text_feature(writer, WRITER_CPU_ID, get_text(line, "cpuid", ""));
    uint64_t cpus = get_number(line, "cpus", 4);
    if (cpus) {
        put_u32(writer_feature(writer, WRITER_CPU_COUNT), cpus);
        put_u32(writer_feature(writer, WRITER_CPU_COUNT), cpus);
    }
}

/* Returns the mask of the registers given. */
static uint64_t get_registers(const struct statement *line, const char *key,
                              struct writer_registers *registers)
{
    size_t count;
    char **items = get_list(line, key, &count);
    uint64_t mask = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t index = script_number(line, strsep(&items[i], ":"), NULL);
        if (!items[i] || index >= COUNT_OF(registers->values))
            script_fail(line, "a register is INDEX:VALUE");
        registers->values[index] = script_number(line, items[i], NULL);
        mask |= UINT64_C(1) << index;
    }
    registers->abi = get_number(line, "abi", count ? 64 : 0) / 32;
    return mask;
}

/* What the samples of an event need of its attr. */
static struct writer_event infer_event(struct compiler *compiler, size_t index)
{
    struct writer_event event = {.sample_type =
                                     SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_PERIOD};
    struct writer_registers registers;
    array_each (line, &compiler->statements) {
        if (!is_verb(line, "sample") || get_number(line, "event", 0) != index)
            continue;
        for (const struct named_value *field = sample_fields; field->name; field++)
            event.sample_type |= has_key(line, field->name) ? field->value : 0;
        event.user_register_mask |= get_registers(line, "regs", &registers);
        event.interrupt_register_mask |= get_registers(line, "iregs", &registers);
    }
    return event;
}

static void add_event(struct compiler *compiler, const struct statement *line, size_t index,
                      bool several)
{
    struct writer_event event = infer_event(compiler, index);
    event.name = get_text(line, "name", "cpu-clock");
    event.type = (uint32_t)get_number(line, "type", EVENT_SOFTWARE);
    event.config = get_number(line, "config", 0);
    event.period = get_number(line, "freq", get_number(line, "period", 1000));
    event.sample_type = get_named(line, "fields", sample_fields,
                                  event.sample_type | (several ? SAMPLE_IDENTIFIER : 0));
    event.read_format = get_named(line, "read_format", read_formats,
                                  event.sample_type & SAMPLE_READ ? WRITER_READ_ID : 0);
    event.flags = get_named(line, "flags", attr_flags, ATTR_SAMPLE_ID_ALL) |
                  (has_key(line, "freq") ? ATTR_FREQ : 0) |
                  (has_key(line, "clockid") ? ATTR_USE_CLOCKID : 0);
    event.branch_sample_type = get_named(line, "branch_type", branch_types,
                                         event.sample_type & SAMPLE_BRANCH_STACK ? 8 : 0);
    event.user_register_mask = get_number(line, "regs_mask", event.user_register_mask);
    event.interrupt_register_mask = get_number(line, "iregs_mask", event.interrupt_register_mask);
    event.user_stack_size =
        (uint32_t)get_number(line, "stack_size", event.sample_type & SAMPLE_STACK_USER ? 1024 : 0);
    event.clockid = (int32_t)get_number(line, "clockid", 0);
    event.max_stack = (uint16_t)get_number(line, "max_stack", 0);
    writer_add_event(compiler->writer, &event);
}

static void add_events(struct compiler *compiler)
{
    size_t count = 0;
    array_each (line, &compiler->statements)
        count += is_verb(line, "event");
    if (!count)
        add_event(compiler, &(struct statement){.arena = &compiler->arena}, 0, false);
    size_t index = 0;
    array_each (line, &compiler->statements)
        if (is_verb(line, "event"))
            add_event(compiler, line, index++, count > 1);
}

static struct writer_origin origin_of(struct compiler *compiler, const struct statement *line,
                                      enum cpu_mode mode, int32_t pid)
{
    struct writer_origin origin = {
        .event = get_number(line, "event", 0),
        .pid = (int32_t)get_number(line, "pid", (uint64_t)pid),
        .cpu = (uint32_t)get_number(line, "cpu", 0),
        .time = get_time(line, "time", compiler->latest_time + MILLISECOND),
        .misc = (uint16_t)(get_named(line, "mode", modes, mode) | get_number(line, "misc", 0)),
        .no_id = get_number(line, "no_id", 0),
    };
    origin.tid = (int32_t)get_number(line, "tid", origin.pid == -1 ? 0 : (uint64_t)origin.pid);
    compiler->latest_time = MAX(compiler->latest_time, origin.time);
    return origin;
}

static struct writer_origin user_origin(struct compiler *compiler, const struct statement *line)
{
    return origin_of(compiler, line, MODE_USER, 100);
}

static void get_branches(const struct statement *line, struct writer_sample *sample)
{
    char **items = get_list(line, "branches", &sample->branch_count);
    if (!items)
        return;
    struct writer_branch *branches = arena_new(line->arena, sample->branch_count, sizeof *branches);
    for (size_t i = 0; i < sample->branch_count; i++) {
        uint64_t *parts[] = {&branches[i].from, &branches[i].to, &branches[i].flags};
        for (size_t part = 0; part < COUNT_OF(parts) && items[i]; part++)
            *parts[part] = script_number(line, strsep(&items[i], "/"), NULL);
    }
    sample->branches = branches;
    sample->branch_register = get_number(line, "hw_index", UINT64_MAX) + 1;
}

static void add_sample(struct compiler *compiler, const struct statement *line)
{
    struct writer_sample sample = {
        .addr = get_number(line, "addr", 0),
        .period = get_number(line, "period", 1000),
        .raw = get_fields(line, "raw", compiler->big_endian),
        .stack = get_fields(line, "stack", compiler->big_endian),
        .aux = get_fields(line, "aux", compiler->big_endian),
        .weight = get_number(line, "weight", get_number(line, "weight_struct", 0)),
        .data_source = get_number(line, "data_src", 0),
        .transaction = get_number(line, "transaction", 0),
        .physical_address = get_number(line, "phys_addr", 0),
        .cgroup = get_number(line, "cgroup", 0),
        .data_page_size = get_number(line, "data_page_size", 0),
        .code_page_size = get_number(line, "code_page_size", 0),
    };
    sample.counters = get_numbers(line, "read", NULL, &sample.counter_count);
    sample.chain = get_numbers(line, "chain", markers, &sample.chain_length);
    get_branches(line, &sample);
    get_registers(line, "regs", &sample.user_registers);
    get_registers(line, "iregs", &sample.interrupt_registers);
    for (size_t i = 0; i < sample.chain_length && !sample.ip; i++)
        sample.ip = sample.chain[i] < CHAIN_FIRST_MARKER ? sample.chain[i] : 0;
    sample.ip = get_number(line, "ip", sample.ip);

    bool in_kernel = sample.ip >> 63 || (sample.chain_length && sample.chain[0] == CHAIN_KERNEL);
    struct writer_origin origin =
        origin_of(compiler, line, in_kernel ? MODE_KERNEL : MODE_USER, 100);
    for (uint64_t left = get_number(line, "count", 1); left; left--) {
        writer_sample(compiler->writer, origin, &sample);
        compiler->latest_time = MAX(compiler->latest_time, origin.time);
        origin.time += MILLISECOND;
    }
}

static int open_input(const struct statement *line, const char *path)
{
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0)
        script_fail(line, "cannot open %s", path);
    return descriptor;
}

static void identify_by_inode(const struct statement *line, const char *path,
                              struct writer_mmap *mmap)
{
    int descriptor = open_input(line, path);
    struct stat status = {0};
    long generation = 0;
    (void)fstat(descriptor, &status);
    (void)ioctl(descriptor, FS_IOC_GETVERSION, &generation);
    close(descriptor);
    mmap->major = major(status.st_dev);
    mmap->minor = minor(status.st_dev);
    mmap->inode = status.st_ino;
    mmap->generation = (uint32_t)generation;
}

static void add_mmap(struct compiler *compiler, const struct statement *line)
{
    static const struct named_value protections[] = {{"r", 1}, {"w", 2}, {"x", PROT_EXECUTE}, {0}};
    struct writer_mmap mmap = {
        .start = get_number(line, "start", 0),
        .length = get_number(line, "len", PAGE),
        .offset = get_number(line, "offset", 0),
        .path = get_text(line, "path", "//anon"),
        .old = get_number(line, "old", 0),
        .build_id = build_id_of(get_hex(line, "build_id")),
        .prot = (uint32_t)get_named(line, "prot", protections, 0),
        .flags = (uint32_t)get_number(line, "shared", 0),
    };
    if (has_key(line, "stat"))
        identify_by_inode(line, get_text(line, "stat", ""), &mmap);
    mmap.major = (uint32_t)get_number(line, "major", mmap.major);
    mmap.minor = (uint32_t)get_number(line, "minor", mmap.minor);
    mmap.inode = get_number(line, "inode", mmap.inode);
    mmap.generation = get_number(line, "generation", mmap.generation);
    struct writer_origin origin = user_origin(compiler, line);
    if (mmap.prot && !(mmap.prot & PROT_EXECUTE))
        origin.misc |= MISC_MMAP_DATA;
    writer_mmap(compiler->writer, origin, &mmap);
}

static void add_load(struct compiler *compiler, const struct statement *line)
{
    struct writer_mmap mmap = {.path = get_text(line, "path", ""),
                               .old = get_number(line, "old", 0)};
    const char *file = get_text(line, "file", mmap.path);
    const char *identity = get_text(line, "identity", "build_id");
    int descriptor = open_input(line, file);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    if (elf_kind(elf) != ELF_K_ELF)
        script_fail(line, "%s is not an ELF file", file);
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    if (same_string(identity, "build_id") && id_size > 0)
        mmap.build_id = build_id_of((struct span){id, (size_t)id_size});
    else if (!same_string(identity, "none"))
        identify_by_inode(line, file, &mmap);

    struct writer_origin origin = user_origin(compiler, line);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        uint64_t slack = segment.p_vaddr % PAGE;
        mmap.start = get_number(line, "base", 0) + segment.p_vaddr - slack;
        mmap.offset = segment.p_offset - slack;
        mmap.length = (slack + segment.p_memsz + PAGE - 1) / PAGE * PAGE;
        writer_mmap(compiler->writer, origin, &mmap);
    }
    elf_end(elf);
    close(descriptor);
}

/* As perf 6.1 writes the kernel and its modules: MMAP, with the build-id in the table. */
static void add_kernel_code(struct compiler *compiler, const struct statement *line)
{
    bool is_core = is_verb(line, "kernel");
    const char *path = is_core ? "[kernel.kallsyms]" : get_text(line, "path", "");
    struct writer_mmap mmap = {
        .start = get_number(line, "start", 0),
        .length = get_number(line, "len", is_core ? 0x1000000 : PAGE),
        .path =
            arena_format(line->arena, "%s%s", path, is_core ? get_text(line, "ref", "_text") : ""),
        .old = true,
    };
    mmap.offset = get_number(line, "offset", is_core ? mmap.start : 0);
    struct writer_origin origin = origin_of(compiler, line, MODE_KERNEL, -1);
    writer_mmap(compiler->writer, origin, &mmap);
    struct build_id id = build_id_of(get_hex(line, "build_id"));
    if (id.size)
        writer_build_id(compiler->writer, origin.misc & MISC_MODE_MASK, origin.pid, &id, path);
}

static void add_comm(struct compiler *compiler, const struct statement *line)
{
    struct writer_origin origin = user_origin(compiler, line);
    if (get_number(line, "exec", 0))
        origin.misc |= MISC_COMM_EXEC;
    writer_comm(compiler->writer, origin, get_text(line, "name", ""));
}

static void add_task(struct compiler *compiler, const struct statement *line)
{
    struct writer_origin origin = user_origin(compiler, line);
    uint64_t parent = get_number(line, "ppid", (uint64_t)origin.pid);
    writer_task(compiler->writer, origin, is_verb(line, "fork") ? RECORD_FORK : RECORD_EXIT,
                (int32_t)parent, (int32_t)get_number(line, "ptid", parent));
}

static void add_ksymbol(struct compiler *compiler, const struct statement *line)
{
    static const struct named_value types[] = {
        {"bpf", KSYMBOL_BPF}, {"ool", KSYMBOL_OUT_OF_LINE}, {0}};
    writer_ksymbol(compiler->writer, origin_of(compiler, line, MODE_UNKNOWN, 100),
                   get_number(line, "start", 0), (uint32_t)get_number(line, "len", 0),
                   (uint16_t)get_named(line, "type", types, KSYMBOL_BPF),
                   get_number(line, "unregister", 0), get_text(line, "name", ""));
}

static void add_poke(struct compiler *compiler, const struct statement *line)
{
    writer_text_poke(compiler->writer, origin_of(compiler, line, MODE_KERNEL, 100),
                     get_number(line, "address", 0), get_hex(line, "old"), get_hex(line, "new"));
}

static void add_switch(struct compiler *compiler, const struct statement *line)
{
    struct writer_origin origin = origin_of(compiler, line, MODE_UNKNOWN, 100);
    if (get_number(line, "out", 0))
        origin.misc |= MISC_SWITCH_OUT;
    if (get_number(line, "preempt", 0))
        origin.misc |= MISC_SWITCH_PREEMPTED;
    uint64_t other = get_number(line, "other_pid", UINT64_MAX);
    writer_switch(compiler->writer, origin, (int32_t)other,
                  (int32_t)get_number(line, "other_tid", other));
}

static void add_lost(struct compiler *compiler, const struct statement *line)
{
    writer_lost(compiler->writer, origin_of(compiler, line, MODE_UNKNOWN, 100),
                get_number(line, "count", 1));
}

static void add_round(struct compiler *compiler, const struct statement *line)
{
    (void)line;
    writer_round(compiler->writer);
}

static void add_raw(struct compiler *compiler, const struct statement *line)
{
    writer_record(compiler->writer, origin_of(compiler, line, MODE_UNKNOWN, 100),
                  (uint32_t)get_number(line, "type", 0),
                  get_fields(line, "body", compiler->big_endian));
    if (has_key(line, "payload"))
        writer_payload(compiler->writer, get_fields(line, "payload", compiler->big_endian));
}

static void add_bytes(struct compiler *compiler, const struct statement *line)
{
    writer_payload(compiler->writer, get_fields(line, "body", compiler->big_endian));
}

static void add_build_id(struct compiler *compiler, const struct statement *line)
{
    struct build_id id = build_id_of(get_hex(line, "id"));
    writer_build_id(compiler->writer, (enum cpu_mode)get_named(line, "mode", modes, MODE_USER),
                    (int32_t)get_number(line, "pid", UINT64_MAX), &id, get_text(line, "path", ""));
}

static void add_clock(struct compiler *compiler, const struct statement *line)
{
    writer_clock_data(compiler->writer, (uint32_t)get_number(line, "clockid", 1),
                      get_time(line, "wall", 0), get_time(line, "time", 0));
}

static void add_feature(struct compiler *compiler, const struct statement *line)
{
    put_span(writer_feature(compiler->writer, get_number(line, "id", 0) % WRITER_FEATURE_LIMIT),
             get_fields(line, "body", compiler->big_endian));
}

static const struct verb {
    const char *name;
    void (*add)(struct compiler *compiler, const struct statement *line);
    bool takes_defaults;
} verbs[] = {
    {"sample", add_sample, true},
    {"mmap", add_mmap, true},
    {"load", add_load, true},
    {"comm", add_comm, true},
    {"fork", add_task, true},
    {"exit", add_task, true},
    {"ksymbol", add_ksymbol, true},
    {"poke", add_poke, true},
    {"switch", add_switch, true},
    {"lost", add_lost, true},
    {"raw", add_raw, true},
    {"kernel", add_kernel_code},
    {"module", add_kernel_code},
    {"round", add_round},
    {"bytes", add_bytes},
    {"build_id", add_build_id},
    {"clock", add_clock},
    {"feature", add_feature},
    {"recording"},
    {"event"},
    {"default"},
};

static const struct verb *verb_of(const struct statement *line)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (is_verb(line, verbs[i].name))
            return &verbs[i];
    script_fail(line, "unknown verb '%s'", line->verb);
}

/* Chains the `default` lines, and the `recording` lines, of which it returns the last. */
static const struct statement *link_statements(struct compiler *compiler)
{
    const struct statement *defaults = NULL;
    const struct statement *recording = NULL;
    array_each (line, &compiler->statements) {
        if (is_verb(line, "recording")) {
            line->defaults = recording;
            recording = line;
        } else if (is_verb(line, "default")) {
            line->defaults = defaults;
            defaults = line;
        } else if (verb_of(line)->takes_defaults) {
            line->defaults = defaults;
        }
    }
    return recording;
}

static void read_script(struct compiler *compiler, char **overrides)
{
    AUTO_TEXT struct text script = {0};
    for (size_t size; (size = fread(text_room(&script, BUFSIZ), 1, BUFSIZ, stdin));)
        script.size += size;
    text_add(&script, "\nrecording");
    for (; *overrides; overrides++)
        text_format(&script, " \"%s\"", *overrides);
    compiler->statements = script_parse(span_of_string(text_string(&script)), &compiler->arena);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        fputs("usage: mkrec OUT [KEY=VALUE...] <SCRIPT\n", stderr);
        return 2;
    }
    struct compiler compiler = {.latest_time = NANOSECONDS_PER_SECOND};
    read_script(&compiler, arguments + 2);
    create_writer(&compiler, link_statements(&compiler));
    add_events(&compiler);
    array_each (line, &compiler.statements)
        if (verb_of(line)->add)
            verb_of(line)->add(&compiler, line);
    array_each (line, &compiler.statements)
        if (!is_verb(line, "default"))
            script_check_keys(line);

    struct error error;
    bool saved = writer_save(compiler.writer, arguments[1], &error);
    if (!saved)
        fprintf(stderr, "mkrec: %s\n", error.message);
    writer_destroy(compiler.writer);
    array_free(&compiler.statements);
    arena_free(&compiler.arena);
    return !saved;
}
