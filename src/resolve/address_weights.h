/* What a sampled address says of an object's code. Thread-safe. */
#pragma once

#include "base/intern.h"
#include "resolve/object.h"
#include "resolve/sample_test.h"

/* `address` is the object's. Those of files are decoded once, and kept in `known_addresses`. */
struct address_weight weigh_in_object(struct interner *known_addresses, struct object *object,
                                      uint64_t address, const struct sampled_address *sampled);
