#include "hwtrace/coresight/opencsd.h"

#if HAVE_OPENCSD

#include "base/library.h"

#if defined(__SANITIZE_ADDRESS__)
#define CHECKS_LEAKS 1
#elif defined(__has_feature)
#define CHECKS_LEAKS __has_feature(address_sanitizer)
#endif
#if CHECKS_LEAKS
#include <sanitizer/lsan_interface.h>
#endif

/* clang-format off */
#define FUNCTIONS(EACH) \
    EACH(create_dcd_tree) EACH(def_errlog_init) EACH(destroy_dcd_tree) \
    EACH(dt_add_callback_mem_acc) EACH(dt_attach_packet_callback) EACH(dt_create_decoder) \
    EACH(dt_process_data) EACH(dt_remove_mem_acc) EACH(dt_set_gen_elem_outfn) EACH(get_version)
/* clang-format on */
#define MEMBER(name) __typeof__(ocsd_##name) *(name);

static struct {
    FUNCTIONS(MEMBER)
} ocsd;

bool opencsd_load(void)
{
    static struct library library = {"libopencsd_c_api.so.1", &ocsd, "ocsd_",
                                     FUNCTIONS(LIBRARY_NAME)};
    return library_load(&library);
}

/* OpenCSD lists all its trees in global variables that it does not lock. */
static struct lock library_lock;

/* The bytes carry no id any more, but a decoder insists on having one. */
enum { ANY_TRACE_ID = 0x10 };
enum { MENDED_RETURN_STACK_VERSION = 0x010505 };

/*
 * To OpenCSD, ETE is ETM of version 5. It is set up as that, since version 1.3 cannot attach packet
 * callbacks to a decoder that was made under the name ETE.
 */
static uint32_t version_register(const struct trace_unit *unit)
{
    if (unit->protocol != PROTOCOL_ETE)
        return unit->id1;
    uint32_t minor = unit->device_architecture >> 16 & 0xf;
    return (unit->id1 & ~0xff0U) | ETE_ARCH_VERSION << 8 | minor << 4;
}

static ocsd_err_t add_decoder(dcd_tree_handle_t tree, const struct trace_unit *unit, int flags,
                              uint8_t *channel)
{
    switch (unit->protocol) {
    case PROTOCOL_ETMV3: {
        ocsd_etmv3_cfg config = {unit->id1,    unit->config, unit->ccer,
                                 ANY_TRACE_ID, ARCH_V7,      profile_CortexA};
        return ocsd.dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV3, flags, &config, channel);
    }
    case PROTOCOL_PTM: {
        ocsd_ptm_cfg config = {unit->id1,    unit->config, unit->ccer,
                               ANY_TRACE_ID, ARCH_V7,      profile_CortexA};
        return ocsd.dt_create_decoder(tree, OCSD_BUILTIN_DCD_PTM, flags, &config, channel);
    }
    default: {
        /* The older architecture lacks the branches that authenticate pointers. */
        bool is_recent = unit->protocol == PROTOCOL_ETE || (unit->id1 >> 4 & 0xf) >= 4;
        ocsd_etmv4_cfg config = {.reg_idr0 = unit->id0,
                                 .reg_idr1 = version_register(unit),
                                 .reg_idr2 = unit->id2,
                                 .reg_idr8 = unit->id8,
                                 .reg_configr = unit->config,
                                 .reg_traceidr = ANY_TRACE_ID,
                                 .arch_ver = is_recent ? ARCH_AA64 : ARCH_V8,
                                 .core_prof = profile_CortexA};
        return ocsd.dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &config, channel);
    }
    }
}

static ocsd_err_t add_code(dcd_tree_handle_t tree, const struct opencsd_callbacks *callbacks)
{
    return ocsd.dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
                                        callbacks->read_code, callbacks->context);
}

/* OpenCSD 1.3 never frees the 32 bytes that it allocates here, and gives no way to. */
static ocsd_err_t add_output(dcd_tree_handle_t tree, const struct opencsd_callbacks *callbacks)
{
#if CHECKS_LEAKS
    __lsan_disable();
#endif
    ocsd_err_t result = ocsd.dt_set_gen_elem_outfn(tree, callbacks->on_element, callbacks->context);
#if CHECKS_LEAKS
    __lsan_enable();
#endif
    return result;
}

static bool connect_tree(dcd_tree_handle_t tree, const struct trace_unit *unit,
                         const struct opencsd_callbacks *callbacks)
{
    uint8_t channel;
    int flags = callbacks->on_packet ? OCSD_CREATE_FLG_PACKET_PROC : OCSD_CREATE_FLG_FULL_DECODER;
    if (add_decoder(tree, unit, flags, &channel))
        return false;
    if (callbacks->on_packet)
        return !ocsd.dt_attach_packet_callback(tree, channel, OCSD_C_API_CB_PKT_SINK,
                                               (void *)callbacks->on_packet, callbacks->context);
    if (ocsd.dt_attach_packet_callback(tree, channel, OCSD_C_API_CB_PKT_MON,
                                       (void *)callbacks->watch_packet, callbacks->context))
        return false;
    return !add_output(tree, callbacks) && !add_code(tree, callbacks);
}

dcd_tree_handle_t opencsd_create(const struct trace_unit *unit,
                                 const struct opencsd_callbacks *callbacks)
{
    static bool silenced;
    /* The guard against a crash on an empty return stack cannot follow speculation. */
    if (unit->has_return_stack && unit->id8 && ocsd.get_version() < MENDED_RETURN_STACK_VERSION)
        return NULL;
    LOCKED(&library_lock);
    /* The global logger would keep the last error of all threads in one unlocked place. */
    if (!silenced)
        silenced = !ocsd.def_errlog_init(OCSD_ERR_SEV_NONE, false);
    dcd_tree_handle_t tree = memory_check(ocsd.create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0));
    if (connect_tree(tree, unit, callbacks))
        return tree;
    ocsd.destroy_dcd_tree(tree);
    return NULL;
}

void opencsd_destroy(dcd_tree_handle_t tree)
{
    LOCKED(&library_lock);
    if (tree)
        ocsd.destroy_dcd_tree(tree);
}

void opencsd_forget_code(dcd_tree_handle_t tree, const struct opencsd_callbacks *callbacks)
{
    /* The C interface has no other way to do it. */
    ocsd.dt_remove_mem_acc(tree, 0, OCSD_MEM_SPACE_ANY);
    if (add_code(tree, callbacks))
        memory_exhausted();
}

bool opencsd_feed(dcd_tree_handle_t tree, uint64_t position, struct span *bytes)
{
    uint32_t used = 0;
    ocsd_datapath_resp_t response = ocsd.dt_process_data(
        tree, OCSD_OP_DATA, (ocsd_trc_index_t)position, (uint32_t)bytes->size, bytes->data, &used);
    size_t consumed = MIN(MAX(used, 1), bytes->size);
    bytes->data += consumed;
    bytes->size -= consumed;
    /* No callback asks to wait, so anything but going on is a failure. */
    return used && OCSD_DATA_RESP_IS_CONT(response);
}

void opencsd_signal(dcd_tree_handle_t tree, ocsd_datapath_op_t operation)
{
    ocsd.dt_process_data(tree, operation, 0, 0, NULL, NULL);
}

#endif
