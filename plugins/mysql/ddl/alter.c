/* ALTER TABLE. As in the server, a clause names columns as the old table has them, but AFTER and
 * new indexes name them as the new table does. */
#include "draft.h"

#include <string.h>

/* What becomes of a column of the old table. */
typedef struct
{
  gboolean is_dropped;
  const char *new_name;
  WeirMysqlDefinition *definition;
  WeirMysqlColumn *result;
} Fate;

typedef struct
{
  WeirMysqlDraft draft;
  const WeirMysqlLayout *old;
  Fate *fates;
  const char *converts_to;
  gboolean sets_new_default; /* Of a column that the same statement adds. */
  char *rewrite;
} Alter;

static const char idle_clauses[] =
    "ALGORITHM =? *|LOCK =? *|FORCE|ENABLE KEYS|DISABLE KEYS|WITH VALIDATION|WITHOUT VALIDATION|"
    "REMOVE PARTITIONING|UPGRADE PARTITIONING|SECONDARY_LOAD|SECONDARY_UNLOAD|DROP CHECK *|"
    "DROP FOREIGN KEY IF EXISTS *|DROP FOREIGN KEY *|ALTER CHECK * NOT? *|ALTER CONSTRAINT * NOT? "
    "*|"
    "ALTER INDEX IF? EXISTS? * NOT? *|ALTER KEY IF? EXISTS? * NOT? *|RENAME TO? AS? =? * . "
    "*|RENAME TO? AS? =? *";

/* Nothing that matters can follow these. */
static const char idle_endings[] =
    "ORDER BY|ADD PARTITION|COALESCE PARTITION|REORGANIZE PARTITION|ANALYZE PARTITION|"
    "CHECK PARTITION|OPTIMIZE PARTITION|REBUILD PARTITION|REPAIR PARTITION";
static const char moving_endings[] =
    "DROP PARTITION|TRUNCATE PARTITION|EXCHANGE PARTITION|CONVERT PARTITION|CONVERT TABLE|"
    "DISCARD PARTITION|IMPORT PARTITION|DISCARD TABLESPACE|IMPORT TABLESPACE";

/* The first reason is kept. */
static void G_GNUC_PRINTF (2, 3) note_rewrite (Alter *alter, const char *format, ...)
{
  va_list arguments;

  va_start (arguments, format);
  if (alter->rewrite == NULL)
    alter->rewrite = g_strdup_vprintf (format, arguments);
  va_end (arguments);
}

/* Sets @fate to NULL if the column is missing and may be. */
static gboolean
claim (Alter *alter, const char *name, gboolean if_exists, Fate **fate)
{
  int place = weir_mysql_layout_find (alter->old, name);

  *fate = place >= 0 ? &alter->fates[place] : NULL;
  if (*fate == NULL)
    return if_exists || weir_mysql_fail (&alter->draft.parser, "column \"%s\" is missing", name);
  if ((*fate)->is_dropped || (*fate)->new_name != NULL || (*fate)->definition != NULL)
    return weir_mysql_fail (&alter->draft.parser, "column \"%s\" is changed twice", name);
  if ((((WeirMysqlColumn *) alter->old->columns->pdata[place])->flags & WEIR_MYSQL_IN_PERIOD) != 0)
    return weir_mysql_fail (&alter->draft.parser, "column \"%s\" belongs to a period", name);
  return TRUE;
}

static WeirMysqlDefinition *
read_placed_column (WeirMysqlDraft *draft, gboolean is_optional)
{
  WeirMysqlDefinition *definition = weir_mysql_read_column (draft, is_optional);

  if (definition == NULL)
    return NULL;
  definition->is_first = weir_mysql_take (&draft->parser, "FIRST");
  if (weir_mysql_take (&draft->parser, "AFTER")
      && !weir_mysql_expect_name (&draft->parser, &definition->after))
    return NULL;
  return definition;
}

static gboolean
read_add (WeirMysqlDraft *draft)
{
  gboolean if_not_exists;

  if (weir_mysql_sees_index (&draft->parser))
    return weir_mysql_read_index (draft);
  weir_mysql_take (&draft->parser, "COLUMN");
  if_not_exists = weir_mysql_take (&draft->parser, "IF NOT EXISTS");
  if (weir_mysql_sees (&draft->parser, "("))
    return weir_mysql_read_elements (draft, if_not_exists);
  return read_placed_column (draft, if_not_exists) != NULL;
}

static gboolean
read_change (Alter *alter, gboolean has_two_names)
{
  WeirMysqlParser *parser = &alter->draft.parser;
  gboolean if_exists = weir_mysql_take (parser, "IF EXISTS");
  WeirMysqlParser ahead = *parser;
  WeirMysqlDefinition *definition;
  const char *name;
  Fate *fate;

  if (!weir_mysql_expect_name (has_two_names ? parser : &ahead, &name)
      || !claim (alter, name, if_exists, &fate))
    return FALSE;
  definition = read_placed_column (&alter->draft, if_exists);
  if (definition == NULL)
    return FALSE;
  definition->old_name = name;
  if (fate != NULL)
    fate->definition = definition;
  else
    g_ptr_array_remove (alter->draft.definitions, definition);
  return TRUE;
}

/* Reads "[IF EXISTS] name", and "TO name" if it @renames. */
static gboolean
read_names (WeirMysqlParser *parser, gboolean renames, gboolean *if_exists, WeirMysqlRename *names)
{
  *if_exists = weir_mysql_take (parser, "IF EXISTS");
  return weir_mysql_expect_name (parser, &names->from)
         && (!renames
             || (weir_mysql_expect (parser, "TO") && weir_mysql_expect_name (parser, &names->to)));
}

static gboolean
read_column_fate (Alter *alter, gboolean renames)
{
  WeirMysqlRename names = { 0 };
  gboolean if_exists;
  Fate *fate;

  if (!read_names (&alter->draft.parser, renames, &if_exists, &names)
      || !claim (alter, names.from, if_exists, &fate))
    return FALSE;
  if (fate != NULL)
    *fate = (Fate){ .is_dropped = !renames, .new_name = names.to };
  weir_mysql_take (&alter->draft.parser, "RESTRICT|CASCADE");
  return TRUE;
}

static gboolean
read_index_fate (WeirMysqlDraft *draft, gboolean renames, gboolean is_constraint)
{
  WeirMysqlRename names = { .is_constraint = is_constraint };
  gboolean if_exists;

  if (!read_names (&draft->parser, renames, &if_exists, &names))
    return FALSE;
  g_array_append_val (draft->index_renames, names);
  return TRUE;
}

static gboolean
read_alter_column (Alter *alter)
{
  WeirMysqlParser *parser = &alter->draft.parser;
  WeirMysqlRename names;
  gboolean if_exists;

  if (!read_names (parser, FALSE, &if_exists, &names))
    return FALSE;
  alter->sets_new_default |= weir_mysql_layout_find (alter->old, names.from) < 0;
  return weir_mysql_take (parser, "SET VISIBLE|SET INVISIBLE")
         || weir_mysql_read_new_default (&alter->draft, names.from);
}

static gboolean
read_convert (Alter *alter)
{
  WeirMysqlParser *parser = &alter->draft.parser;

  if (!weir_mysql_read_charset (parser, &alter->converts_to))
    return FALSE;
  return !weir_mysql_sees (parser, "COLLATE")
         || weir_mysql_read_charset (parser, &alter->converts_to);
}

static gboolean
read_clause (Alter *alter)
{
  WeirMysqlDraft *draft = &alter->draft;
  WeirMysqlParser *parser = &draft->parser;

  if (weir_mysql_sees (parser, moving_endings))
    note_rewrite (alter, "had rows moved in or out with a partition or a tablespace");
  if (weir_mysql_take (parser, moving_endings) || weir_mysql_take (parser, idle_endings))
    return weir_mysql_seek (parser, "$") || weir_mysql_refuse (parser);
  if (weir_mysql_sees (parser, "ADD SYSTEM VERSIONING|DROP SYSTEM VERSIONING|ADD PERIOD FOR|"
                               "ADD PERIOD IF|DROP PERIOD FOR|DROP PERIOD IF"))
    return weir_mysql_fail (parser, "the table's system versioning or a period is changed");

  if (weir_mysql_take (parser, "RENAME COLUMN"))
    return read_column_fate (alter, TRUE);
  if (weir_mysql_take (parser, "RENAME INDEX|RENAME KEY"))
    return read_index_fate (draft, TRUE, FALSE);
  if (weir_mysql_take (parser, ",") || weir_mysql_take (parser, idle_clauses))
    return TRUE;
  if (weir_mysql_take (parser, "ADD"))
    return read_add (draft);
  if (weir_mysql_take (parser, "MODIFY COLUMN?"))
    return read_change (alter, FALSE);
  if (weir_mysql_take (parser, "CHANGE COLUMN?"))
    return read_change (alter, TRUE);
  if (weir_mysql_take (parser, "ALTER COLUMN?"))
    return read_alter_column (alter);
  if (weir_mysql_take (parser, "CONVERT TO"))
    return read_convert (alter);
  if (weir_mysql_take (parser, "DROP PRIMARY KEY"))
    return g_array_append_vals (draft->index_renames, &(WeirMysqlRename){ .from = "PRIMARY" }, 1)
           != NULL;
  if (weir_mysql_take (parser, "DROP INDEX|DROP KEY"))
    return read_index_fate (draft, FALSE, FALSE);
  if (weir_mysql_take (parser, "DROP CONSTRAINT"))
    return read_index_fate (draft, FALSE, TRUE);
  if (weir_mysql_take (parser, "DROP COLUMN?"))
    return read_column_fate (alter, FALSE);
  return weir_mysql_read_table_option (draft);
}

static gboolean
read_body (Alter *alter, guint kind)
{
  WeirMysqlParser *parser = &alter->draft.parser;

  if (kind == WEIR_MYSQL_BODY_CREATE_INDEX)
    return weir_mysql_read_create_index (&alter->draft);
  if (kind == WEIR_MYSQL_BODY_DROP_INDEX)
    return read_index_fate (&alter->draft, FALSE, FALSE);

  if (weir_mysql_sees (parser, "ALTER ONLINE? IGNORE"))
    note_rewrite (alter, "was altered with IGNORE, which may delete rows");
  if (!weir_mysql_expect (parser, "ALTER ONLINE? IGNORE? ONLINE? TABLE IF? EXISTS?")
      || !weir_mysql_expect (parser, "*? . *|*"))
    return FALSE;
  weir_mysql_take (parser, "WAIT *|NOWAIT");
  while (!weir_mysql_take (parser, "$"))
    if (!read_clause (alter))
      return FALSE;
  if (alter->draft.period != NULL || alter->draft.layout->is_versioned != alter->old->is_versioned)
    return weir_mysql_fail (parser, "the table's system versioning or a period is changed");
  return TRUE;
}

/* CONVERT TO keeps the number of characters that a column holds. */
static gboolean
convert (Alter *alter, WeirMysqlColumn *column)
{
  WeirMysqlDefinition definition = { .column = column,
                                     .is_text = TRUE,
                                     .charset = alter->converts_to };

  if (alter->converts_to == NULL || column->charset == NULL)
    return TRUE;
  /* Some releases keep the labels' bytes, and so change their text. */
  for (GStrv label = column->labels; label != NULL && *label != NULL; label++)
    if (column->charset != alter->converts_to
        && (!g_str_is_ascii (*label) || weir_mysql_charset_is_wide (column->charset)
            || weir_mysql_charset_is_wide (alter->converts_to)))
      return weir_mysql_fail (&alter->draft.parser, "the labels of column \"%s\" are converted",
                              column->name);
  if (weir_mysql_type_is_text (column->type))
    definition.characters = weir_mysql_text_get_capacity (column->type)
                            / weir_mysql_charset_get_width (column->charset);
  return weir_mysql_resolve_column (&alter->draft, &definition);
}

static gboolean
resolve (Alter *alter, WeirMysqlDefinition *definition)
{
  if (alter->converts_to != NULL && definition->is_text
      && g_strcmp0 (definition->charset, "binary") != 0)
    {
      if (definition->charset != NULL && definition->charset != alter->converts_to)
        return weir_mysql_fail (&alter->draft.parser, "column \"%s\" is given two character sets",
                                definition->column->name);
      definition->charset = alter->converts_to;
    }
  return weir_mysql_resolve_column (&alter->draft, definition);
}

static gboolean
carry_columns (Alter *alter)
{
  for (guint i = 0; i < alter->old->columns->len; i++)
    {
      Fate *fate = &alter->fates[i];

      if (fate->is_dropped)
        continue;
      if (fate->definition != NULL && !resolve (alter, fate->definition))
        return FALSE;
      fate->result = weir_mysql_column_copy (
          fate->definition != NULL ? fate->definition->column : alter->old->columns->pdata[i]);
      g_ptr_array_add (alter->draft.layout->columns, fate->result);
      if (fate->new_name != NULL)
        {
          g_free (fate->result->name);
          fate->result->name = g_strdup (fate->new_name);
        }
      if (fate->definition == NULL && !convert (alter, fate->result))
        return FALSE;
    }
  return TRUE;
}

/* IF NOT EXISTS looks at the old table, even at what is dropped, and at the clauses before. */
static gboolean
is_skipped (const Alter *alter, guint place)
{
  WeirMysqlDefinition **definitions = (WeirMysqlDefinition **) alter->draft.definitions->pdata;
  const char *name = definitions[place]->column->name;

  if (!definitions[place]->is_optional || definitions[place]->old_name != NULL)
    return FALSE;
  for (guint i = 0; i < place; i++)
    if (weir_mysql_names_equal (definitions[i]->column->name, name))
      return TRUE;
  return weir_mysql_layout_find (alter->old, name) >= 0;
}

static gboolean
place_column (Alter *alter, WeirMysqlDefinition *definition)
{
  WeirMysqlLayout *layout = alter->draft.layout;
  g_autoptr (WeirMysqlColumn) column = NULL;
  int place = definition->is_first ? 0 : -1;
  guint from = 0;

  if (definition->old_name == NULL)
    {
      if (!resolve (alter, definition))
        return FALSE;
      column = weir_mysql_column_copy (definition->column);
    }
  else if (!definition->is_first && definition->after == NULL)
    return TRUE;
  else
    {
      g_ptr_array_find (
          layout->columns,
          alter->fates[weir_mysql_layout_find (alter->old, definition->old_name)].result, &from);
      column = g_ptr_array_steal_index (layout->columns, from);
    }

  if (definition->after != NULL)
    place = weir_mysql_layout_find (layout, definition->after) + 1;
  if (definition->after != NULL && place == 0)
    return weir_mysql_fail (&alter->draft.parser, "column \"%s\" is missing", definition->after);
  g_ptr_array_insert (layout->columns, place, g_steal_pointer (&column));
  return TRUE;
}

/* A column that is dropped and added again stays in its indexes. */
static const WeirMysqlColumn *
find_heir (const Alter *alter, const char *name)
{
  int place = weir_mysql_layout_find (alter->old, name);
  const WeirMysqlColumn *heir;

  if (place < 0 || !alter->fates[place].is_dropped)
    return place < 0 ? NULL : alter->fates[place].result;
  place = weir_mysql_layout_find (alter->draft.layout, name);
  heir = place >= 0 ? alter->draft.layout->columns->pdata[place] : NULL;
  for (guint i = 0; i < alter->old->columns->len; i++)
    if (alter->fates[i].result == heir)
      return NULL;
  return heir;
}

static void
carry_index (Alter *alter, const WeirMysqlIndex *old)
{
  g_autoptr (WeirMysqlIndex) index = weir_mysql_index_new (old->name, old->flags);

  for (guint i = 0; i < old->columns->len; i++)
    {
      const WeirMysqlColumn *heir = find_heir (alter, old->columns->pdata[i]);

      if (heir != NULL)
        g_ptr_array_add (index->columns, g_strdup (heir->name));
    }
  if (index->columns->len > 0 || old->columns->len == 0)
    g_ptr_array_add (alter->draft.layout->indexes, g_steal_pointer (&index));
}

static gboolean
apply (Alter *alter)
{
  WeirMysqlDraft *draft = &alter->draft;
  const WeirMysqlLayout *old = alter->old;
  const char *charset = draft->charset != NULL ? draft->charset : alter->converts_to;

  if (charset != NULL)
    draft->layout->charset = strcmp (charset, "default") != 0 ? charset : NULL;
  if (!carry_columns (alter))
    return FALSE;
  for (guint i = 0; i < draft->definitions->len; i++)
    if (is_skipped (alter, i))
      g_ptr_array_remove_index (draft->definitions, i--);
    else if (!place_column (alter, draft->definitions->pdata[i]))
      return FALSE;
  if (!weir_mysql_check_columns (draft))
    return FALSE;

  /* A layout from the log has only its key. */
  if (old->indexes->len == 0 && old->key->len > 0)
    carry_index (alter,
                 &(WeirMysqlIndex){ (char *) "PRIMARY", WEIR_MYSQL_INDEX_PRIMARY, old->key });
  for (guint i = 0; i < old->indexes->len; i++)
    carry_index (alter, old->indexes->pdata[i]);
  return weir_mysql_settle_indexes (draft, old);
}

static void
judge (Alter *alter)
{
  const WeirMysqlLayout *old = alter->old, *layout = alter->draft.layout;
  gboolean keeps_key = old->key->len == layout->key->len, renames = FALSE;

  for (guint i = 0; i < old->columns->len; i++)
    {
      const WeirMysqlColumn *column = old->columns->pdata[i];
      const Fate *fate = &alter->fates[i];

      if (fate->is_dropped && weir_mysql_layout_find (layout, column->name) >= 0)
        note_rewrite (alter, "had column \"%s\" dropped and added again", column->name);
      if (fate->is_dropped)
        continue;
      weir_mysql_carry_default (fate->result, column);
      renames |= !weir_mysql_names_equal (column->name, fate->result->name);
      if (strcmp (column->name, fate->result->name) != 0)
        note_rewrite (alter, "had column \"%s\" renamed", column->name);
      else if (!weir_mysql_keeps_values (&alter->draft, column, fate->result, fate->definition))
        note_rewrite (alter, "had column \"%s\" changed in a way that may change its values",
                      column->name);
      else if (fate->definition != NULL)
        fate->result->fill = g_strdup (column->fill);
    }

  for (guint i = 0; i < alter->draft.definitions->len; i++)
    {
      WeirMysqlDefinition *definition = alter->draft.definitions->pdata[i];
      WeirMysqlColumn *column =
          layout->columns->pdata[weir_mysql_layout_find (layout, definition->column->name)];

      weir_mysql_set_default (&alter->draft, column, definition);
      if (definition->old_name == NULL
          && (alter->sets_new_default || !weir_mysql_set_fill (column)))
        note_rewrite (alter, "had column \"%s\" added with values that only the server knows",
                      column->name);
    }
  weir_mysql_alter_defaults (&alter->draft, renames);

  for (guint i = 0; keeps_key && i < old->key->len; i++)
    keeps_key = strcmp (old->key->pdata[i], layout->key->pdata[i]) == 0;
  if (!keeps_key)
    note_rewrite (alter, "had its key changed");
  if (g_strcmp0 (old->engine, layout->engine) != 0
      && !g_strv_contains ((const char *const[]){ "innodb", "myisam", "aria", NULL },
                           layout->engine))
    note_rewrite (alter, "was moved to engine %s, which may not keep its rows", layout->engine);
}

static gboolean
follow (Alter *alter, const WeirMysqlStatement *statement, GError **error)
{
  if (!weir_mysql_draft_init (&alter->draft, statement, error))
    return FALSE;
  alter->draft.layout->charset = alter->old->charset;
  alter->draft.layout->engine = g_strdup (alter->old->engine);
  alter->draft.layout->is_versioned = alter->old->is_versioned;
  if (!read_body (alter, statement->tokens->body_kind) || !apply (alter))
    return FALSE;
  judge (alter);
  return TRUE;
}

WeirMysqlLayout *
weir_mysql_statement_alter (const WeirMysqlStatement *statement, const WeirMysqlLayout *layout,
                            char **rewrite, GError **error)
{
  g_autofree Fate *fates = g_new0 (Fate, layout->columns->len);
  Alter alter = { .old = layout, .fates = fates };
  WeirMysqlLayout *result = NULL;

  if (follow (&alter, statement, error))
    result = g_steal_pointer (&alter.draft.layout);
  else
    note_rewrite (&alter, "was altered in a way that cannot be followed");
  weir_mysql_draft_clear (&alter.draft);
  *rewrite = alter.rewrite;
  return result;
}
