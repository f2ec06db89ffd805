#pragma once

#include <stdint.h>
#include <weir/weir.h>

/* Each target defines this. */
int LLVMFuzzerTestOneInput (const uint8_t *data, size_t size);

/* Decodes @text whole and in pieces, and aborts unless both give the same. */
void fuzz_decoder (const char *format, const WeirFormatConfig *config, WeirSpan text);
