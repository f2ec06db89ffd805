/* Reads the records of one file or pipe into batches. */
#pragma once

#include "paths.h"

#include <weir/format.h>
#include <weir/spelling.h>

typedef struct
{
  GPtrArray *paths;
  WeirFormatConfig format;
  WeirSpellingConfig spelling;
  char *encoding;
  char *table;
  GPtrArray *key;
} WeirFileOriginConfig;

typedef struct WeirFileReader WeirFileReader;

/* @context is a file origin's, and the marks, which may be NULL, are those of @file. */
WeirFileReader *weir_file_reader_open (WeirContext *context, const WeirFoundFile *file,
                                       const WeirMark *slowest, const WeirMark *furthest,
                                       GError **error);
void weir_file_reader_free (WeirFileReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirFileReader, weir_file_reader_free)

/* Reads until the batch is full, the file ends or a pipe has no more for now. */
gboolean weir_file_reader_fill (WeirFileReader *reader, WeirBatch *batch, GError **error);
gboolean weir_file_reader_has_finished (const WeirFileReader *reader);
