/* A user's query with ${...} in it. Pipeline parameters are put into the text; ${OFFSET} and
 * whatever reads the record or the clock become bound parameters. A string literal that holds one
 * of those is bound whole. Its option has the type WEIR_OPTION_SCRIPT. */
#pragma once

#include "sql-text.h"

#include <weir/context.h>

typedef enum
{
  WEIR_SQL_TEMPLATE_OFFSET = 1 << 0,
  WEIR_SQL_TEMPLATE_RECORD = 1 << 1,
} WeirSqlTemplateReads;

typedef struct
{
  /* One statement, with no semicolon and no comment at its end. weir_sql_text_scan() gives it a
   * dialect's placeholders. */
  char *sql;
  WeirSqlLexicon lexicon; /* The one that it was read in. */
  guint n_parameters;
  WeirSqlTemplateReads reads;

  GPtrArray *expressions; /* For each ${...} left in the text: its own, or NULL for the offset. */
  GArray *parameters;
} WeirSqlTemplate;

/* Fails with WEIR_ERROR_INVALID, also if the text reads more than @allowed. */
WeirSqlTemplate *weir_sql_template_new (const WeirContext *context, const char *text,
                                        WeirSqlLexicon lexicon, WeirSqlTemplateReads allowed,
                                        GError **error);
void weir_sql_template_free (WeirSqlTemplate *template);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirSqlTemplate, weir_sql_template_free)

/* Sets n_parameters @values, or fails with a record error. What was written in quotes is bound as
 * text, or as null if any part of it is. @record and @offset may be NULL if they are not read. */
gboolean weir_sql_template_bind (WeirSqlTemplate *template, const WeirRecord *record,
                                 const WeirValue *offset, WeirArena *arena, WeirValue *values,
                                 GError **error);
