/* Remedies for code that the general ones would not help. */
#pragma once

#include "resolve/object.h"

/* NULL if the object's own remedy, or the reason's, is right. `object` may be NULL. */
const char *remedy_for_runtime(const struct object *object, enum reason reason);
