/* The decoder for Arm SPE, which makes samples of its own and needs no code. */
#pragma once

#include "hwtrace/decoder.h"

extern const struct trace_decoder spe_decoder;
