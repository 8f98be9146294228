/*
 * The distinct addresses that samples had in each executable mapping. A file is read for them in a
 * pass of its own, and only as far as someone asks. Thread-safe.
 */
#pragma once

#include "locate/locate.h"
#include "resolve/sample_test.h"
#include "space/space.h"
#include "space/view.h"

/* What stands for a mapping in any pass. A hole, for which `mapping` is NULL, has one too. */
uint64_t mapping_key(const struct view *view, const struct mapping *mapping);
/* Likewise for a module of a machine; or with NULL, for all of its kernel that is in none. */
uint64_t kernel_mapping_key(int32_t guest_pid, const struct mapping *module);
/* Likewise for all mappings of the same file; or all anonymous memory and holes of the process. */
uint64_t mapping_group_key(const struct view *view, const struct mapping *mapping);

struct sampled_mapping {
    uint64_t key;
    uint64_t file_start;            /* the address that the file's first byte would have */
    sampled_address_list addresses; /* in the order first seen */
};

typedef ARRAY(struct sampled_mapping *) sampled_mapping_list;

struct sampled_addresses *sampled_addresses_create(struct locator *locator, const struct arch *arch,
                                                   bool with_holes);
void sampled_addresses_destroy(struct sampled_addresses *all);

/* These read to the end of the recording. What they return lives, unchanged, as long as `all`. */
sampled_address_list sampled_in_mapping(struct sampled_addresses *all, uint64_t key);
/* How many guests have samples in their kernel. */
size_t sampled_guest_count(struct sampled_addresses *all);
/* In the order of their first samples. */
sampled_mapping_list sampled_in_group(struct sampled_addresses *all, uint64_t group_key);

/*
 * These read only the start of the recording, or on to a mapping's first few thousand samples.
 * Doing so for every mapping would double the time of a recording of short processes.
 */
/* The addresses that came by then. The caller frees the list. */
sampled_address_list sampled_first_in_mapping(struct sampled_addresses *all, uint64_t key);
/*
 * The group's mappings that were sampled at the start; or else its first, if few others precede
 * that. The caller frees the list, and reads none of their addresses.
 */
sampled_mapping_list sampled_first_in_group(struct sampled_addresses *all, uint64_t group_key);

/* The set of each mapping_key() that a process of the present has, its holes included. */
struct table present_mapping_keys(const struct space *space);
