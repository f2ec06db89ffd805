/* What the files that read and write CSV share. */
#pragma once

#include "formats.h"

/* The reader tells these delimiters by the header. */
#define WEIR_CSV_DELIMITERS ",;\t|"

#define WEIR_CSV_TITLE_HINT                                                                        \
  "If there is a title above the header, set \"header_row\" to the header's line. "

gpointer weir_csv_encoder_new (const WeirFormatConfig *config, const char *state, GError **error);
gboolean weir_csv_encode (gpointer encoder, const WeirRecord *record, WeirArena *arena,
                          GString *out, GError **error);
void weir_csv_encode_end (gpointer encoder, GString *out);
char *weir_csv_encoder_save (gpointer encoder);
gboolean weir_csv_find_state (const WeirFormatConfig *config, WeirSpan head, WeirSpan tail,
                              char **state, GError **error);
/* Sets @columns to NULL if @text is blank. */
gboolean weir_csv_read_header (WeirSpan text, char delimiter, const WeirShape **columns,
                               GError **error);
/* Sets @delimiter to NUL if the options name none. */
gboolean weir_csv_get_delimiter (const WeirFormatConfig *config, char *delimiter, GError **error);
/* The shape of the `columns` option. Sets @shape to NULL if that is empty. */
gboolean weir_csv_get_columns (const WeirFormatConfig *config, const WeirShape **shape,
                               GError **error);

static inline gboolean
weir_csv_is_line_break (char c)
{
  return c == '\n' || c == '\r';
}

typedef struct
{
  char delimiter;     /* NUL if the row shows none. */
  gboolean is_padded; /* A space follows every delimiter, and is no part of the cell. */
} WeirCsvStyle;

/* Judges by the first row of @text. If @delimiter is NUL, takes the commonest candidate. */
WeirCsvStyle weir_csv_guess_style (WeirSpan text, char delimiter);

/* The columns that a header's @cells name. Sets @n_spare to how many at its end have no name.
 * Fails for what looks like a title, if it @may_be_title. */
const WeirShape *weir_csv_name_columns (const WeirValue *cells, gsize count, gboolean may_be_title,
                                        WeirArena *arena, gsize *n_spare, GError **error);

/* Whether every one of @cells could be a column's name. */
gboolean weir_csv_looks_like_header (const WeirValue *cells, gsize count);

/* @table with what the header adds: how it spells the key, and whether points are in doubt. */
const WeirTable *weir_csv_describe_table (const WeirTable *table, const WeirShape *columns,
                                          char delimiter);
