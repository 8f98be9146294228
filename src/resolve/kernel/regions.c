/* Lists a kernel's space, by asking what lies between each two edges of any source. */
#include "resolve/kernel/state.h"

enum { PADDING_LIMIT = 64 }; /* between two sections */

typedef ARRAY(uint64_t) edge_list;

static void add_edges(edge_list *edges, uint64_t start, uint64_t end)
{
    array_push(edges, start);
    array_push(edges, end);
}

static void add_unmapped_edges(edge_list *edges, struct kernel *kernel)
{
    LOCKED(&kernel->kernels->lock);
    struct unmapped_sources sources = kernel_unmapped_sources(kernel);
    const struct kallsyms_copy *copies[] = {sources.own, sources.given};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        if (copies[i])
            array_each (code, &copies[i]->unmapped)
                add_edges(edges, code->start, code->end);
}

static void add_binary_edges(edge_list *edges, struct object *object)
{
    uint64_t bias;
    struct binary *binary = object_binary(object, &bias);
    size_t count = 0;
    const struct elf_segment *segments =
        binary ? elf_image_segments(binary_image(binary), &count) : NULL;
    for (size_t i = 0; i < count; i++)
        add_edges(edges, segments[i].address + bias,
                  segments[i].address + bias + segments[i].file_size);
}

static int compare_edges(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static edge_list edges_of(struct kernel *kernel, const struct view *view)
{
    edge_list edges = {0};
    add_edges(&edges, kernel->image.start, kernel->image.end);
    add_edges(&edges, kernel->init_start, kernel->init_end);
    array_push(&edges, kernel->image.code_end);
    add_binary_edges(&edges, &kernel->image.object);
    if (kernel->mapping)
        add_edges(&edges, MAX(kernel->mapping->start, kernel->reference), kernel->mapping->end);
    regions_each (region, view->kernel->modules) {
        struct place place;
        add_edges(&edges, region->start, region->end);
        if (!kernels_place(kernel->kernels, view, region->start, &place))
            continue;
        add_binary_edges(&edges, place.object);
        const struct kernel_object *module =
            CONTAINER_OF(place.object, struct kernel_object, object);
        if (module->is_split && module->code_end)
            array_push(&edges, page_end_of(module->code_end - 1));
    }
    regions_each (region, view->kernel->symbols)
        add_edges(&edges, region->start, region->end);
    array_each (range, &kernel_kcore(kernel)->ranges)
        add_edges(&edges, range->start, range->end);
    add_unmapped_edges(&edges, kernel);
    array_sort(&edges, compare_edges);
    return edges;
}

/* A source of names may have a gap at the region's first byte, which says nothing of the rest. */
static void describe_names(struct kernel_region *region, const struct place *place)
{
    struct naming naming = object_name(place->object, place->address);
    region->names = place->object->names_source;
    region->doubt = naming.doubt;
    if (!region->names)
        region->missing = naming.missing;
    else if (naming.missing && place->object->search)
        region->doubt = place->object->search->found.doubt;
}

static bool describe(struct kernel *kernel, const struct view *view, struct kernel_region *region)
{
    struct place place;
    bool is_known = kernels_place(kernel->kernels, view, region->start, &place);
    struct code_origin origin;
    uint8_t byte;
    bool has_bytes = object_read(place.object, place.address, view->time, &byte, 1, &origin);
    bool is_mapped = place.object == &kernel->image.object && kernel->reference &&
                     region->start >= kernel->reference;
    region->object = place.object;
    region->bytes = has_bytes ? origin.source : NULL;
    region->remedy = has_bytes ? NULL : origin.remedy;
    describe_names(region, &place);
    return is_known || has_bytes || is_mapped;
}

static bool is_data(const struct kernel *kernel, const struct kernel_region *region)
{
    uint64_t code_end = CONTAINER_OF(region->object, struct kernel_object, object)->code_end;
    return code_end && region->start >= code_end &&
           !is_within(region->start, kernel->init_start, kernel->init_end);
}

static void add_region(const struct kernel *kernel, kernel_region_list *regions,
                       const struct kernel_region *region)
{
    struct kernel_region *last = regions->count ? &regions->items[regions->count - 1] : NULL;
    bool continues = regions->count && last->end == region->start && last->object == region->object;
    if (is_data(kernel, region)) {
        /* A module is shown whole; the image has data of many times the size of its code. */
        if (continues && region->object->kind == OBJECT_MODULE)
            last->end = region->end;
    } else if (continues && (same_string(last->bytes, region->bytes) ||
                             (!region->bytes && region->end - region->start < PADDING_LIMIT))) {
        last->end = region->end;
    } else {
        array_push(regions, *region);
    }
}

/* perf copies all from the first module to the last; what lies between them is of no interest. */
static void drop_filling(kernel_region_list *regions)
{
    size_t kept = 0;
    uint64_t previous_end = 0;
    for (size_t i = 0; i < regions->count; i++) {
        struct kernel_region region = regions->items[i];
        bool touches = previous_end == region.start ||
                       (i + 1 < regions->count && regions->items[i + 1].start == region.end);
        if (region.object->kind != OBJECT_NONE || !touches)
            regions->items[kept++] = region;
        previous_end = region.end;
    }
    regions->count = kept;
}

kernel_region_list kernels_regions(struct kernels *kernels, const struct view *view)
{
    struct kernel *kernel = kernel_of_view(kernels, view);
    kernel_region_list regions = {0};
    edge_list edges = edges_of(kernel, view);
    for (size_t i = 1; i < edges.count; i++) {
        struct kernel_region region = {.start = edges.items[i - 1], .end = edges.items[i]};
        if (region.start < region.end && describe(kernel, view, &region))
            add_region(kernel, &regions, &region);
    }
    drop_filling(&regions);
    array_free(&edges);
    return regions;
}
