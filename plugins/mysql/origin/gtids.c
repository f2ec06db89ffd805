#include "gtids.h"

#define TAGGED_FORMAT G_GUINT64_CONSTANT (1)

typedef struct
{
  WeirMysqlSequence sequence;
  guint32 server;
  guint64 first, last;
} Range;

struct WeirMysqlGtids
{
  gboolean is_mariadb;
  GArray *ranges; /* In order, with a gap between any two. */
};

#define RANGE(set, index) (&g_array_index ((set)->ranges, Range, index))

static int
compare_sequences (const WeirMysqlSequence *a, const WeirMysqlSequence *b)
{
  return memcmp (a, b, sizeof *a);
}

WeirMysqlSequence
weir_mysql_sequence_of_domain (guint32 domain)
{
  return (WeirMysqlSequence){ .uuid = { [12] = (guint8) (domain >> 24),
                                        (guint8) (domain >> 16),
                                        (guint8) (domain >> 8),
                                        (guint8) domain } };
}

static void
append_uuid (const guint8 *uuid, GString *out)
{
  for (guint i = 0; i < 16; i++)
    g_string_append_printf (out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}

static void
append_tag (const WeirMysqlSequence *sequence, GString *out)
{
  if (*sequence->tag != '\0')
    g_string_append_printf (out, ":%s", sequence->tag);
}

void
weir_mysql_gtid_append (const WeirMysqlGtid *gtid, gboolean is_mariadb, GString *out)
{
  guint32 domain;

  memcpy (&domain, gtid->sequence.uuid + 12, sizeof domain);
  if (is_mariadb)
    g_string_append_printf (out, "%u-%u-", GUINT32_FROM_BE (domain), gtid->server);
  else
    {
      append_uuid (gtid->sequence.uuid, out);
      append_tag (&gtid->sequence, out);
      g_string_append_c (out, ':');
    }
  g_string_append_printf (out, "%" G_GUINT64_FORMAT, gtid->number);
}

static gboolean
touches (const Range *low, const Range *high)
{
  return compare_sequences (&low->sequence, &high->sequence) == 0 && low->last + 1 >= high->first;
}

/* Returns whether the set grew. */
static gboolean
add_range (WeirMysqlGtids *set, const Range *range)
{
  guint at = 0;
  Range *into;

  for (int order; at < set->ranges->len; at++)
    if ((order = compare_sequences (&RANGE (set, at)->sequence, &range->sequence)) > 0
        || (order == 0 && RANGE (set, at)->last + 1 >= range->first))
      break;
  if (at == set->ranges->len || !touches (range, RANGE (set, at)))
    return g_array_insert_vals (set->ranges, at, range, 1) != NULL;

  into = RANGE (set, at);
  if (into->first <= range->first && range->last <= into->last)
    return FALSE;
  *into = (Range){ range->sequence, range->server, MIN (into->first, range->first),
                   MAX (into->last, range->last) };
  for (; at + 1 < set->ranges->len && touches (into, into + 1);
       g_array_remove_index (set->ranges, at + 1))
    into->last = MAX (into->last, into[1].last);
  return TRUE;
}

gboolean
weir_mysql_gtids_add (WeirMysqlGtids *set, const WeirMysqlGtid *gtid)
{
  return gtid->number > 0
         && add_range (set, &(Range){ gtid->sequence, gtid->server,
                                      set->is_mariadb ? 1 : gtid->number, gtid->number });
}

static gboolean
parse_number (const char *text, guint64 least, guint64 most, guint64 *number)
{
  return g_ascii_string_to_unsigned (text, 10, least, most, number, NULL);
}

static gboolean
parse_mariadb (WeirMysqlGtids *set, const char *text)
{
  g_auto (GStrv) parts = g_strsplit (text, "-", -1);
  guint64 domain, server, number;

  return g_strv_length (parts) == 3 && parse_number (parts[0], 0, G_MAXUINT32, &domain)
         && parse_number (parts[1], 0, G_MAXUINT32, &server)
         && parse_number (parts[2], 1, G_MAXUINT64 - 1, &number)
         && weir_mysql_gtids_add (
             set, &(WeirMysqlGtid){ weir_mysql_sequence_of_domain ((guint32) domain),
                                    (guint32) server, number });
}

static gboolean
parse_uuid (const char *text, guint8 *uuid)
{
  if (!g_uuid_string_is_valid (text))
    return FALSE;
  for (guint i = 0; i < 16; i++, text += 2)
    {
      text += *text == '-';
      uuid[i] = (guint8) (g_ascii_xdigit_value (text[0]) * 16 + g_ascii_xdigit_value (text[1]));
    }
  return TRUE;
}

/* UUID:1-5:7:TAG:1-2 */
static gboolean
parse_mysql (WeirMysqlGtids *set, const char *text)
{
  g_autofree char *lower = g_ascii_strdown (text, -1);
  g_auto (GStrv) parts = g_strsplit (lower, ":", -1);
  Range range = { 0 };

  if (g_strv_length (parts) < 2 || !parse_uuid (parts[0], range.sequence.uuid))
    return FALSE;
  for (char **part = parts + 1; *part != NULL; part++)
    {
      g_auto (GStrv) ends = g_strsplit (*part, "-", 2);
      gsize length = strlen (*part);

      if (length == 0 || !g_ascii_isdigit (**part))
        {
          if (length == 0 || length > WEIR_MYSQL_MAX_TAG || part[1] == NULL
              || strspn (*part, G_CSET_a_2_z G_CSET_DIGITS "_") < length)
            return FALSE;
          memcpy (memset (range.sequence.tag, 0, sizeof range.sequence.tag), *part, length);
          continue;
        }
      if (!parse_number (ends[0], 1, G_MAXINT64, &range.first)
          || !parse_number (ends[ends[1] != NULL], range.first, G_MAXINT64, &range.last))
        return FALSE;
      add_range (set, &range);
    }
  return TRUE;
}

WeirMysqlGtids *
weir_mysql_gtids_parse (const char *text, gboolean is_mariadb)
{
  g_autoptr (WeirMysqlGtids) set = g_new (WeirMysqlGtids, 1);
  g_auto (GStrv) items = g_strsplit (text, ",", -1);

  *set = (WeirMysqlGtids){ is_mariadb, g_array_new (FALSE, FALSE, sizeof (Range)) };
  for (char **item = items; *item != NULL; item++)
    if (!(is_mariadb ? parse_mariadb : parse_mysql) (set, g_strstrip (*item)))
      return NULL;
  return g_steal_pointer (&set);
}

WeirMysqlGtids *
weir_mysql_gtids_copy (const WeirMysqlGtids *set)
{
  return g_memdup2 (&(WeirMysqlGtids){ set->is_mariadb, g_array_copy (set->ranges) }, sizeof *set);
}

void
weir_mysql_gtids_free (WeirMysqlGtids *set)
{
  g_array_unref (set->ranges);
  g_free (set);
}

static gboolean
starts_sequence (const WeirMysqlGtids *set, guint index)
{
  return index == 0
         || compare_sequences (&RANGE (set, index - 1)->sequence, &RANGE (set, index)->sequence)
                != 0;
}

char *
weir_mysql_gtids_format (const WeirMysqlGtids *set)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < set->ranges->len; i++)
    {
      const Range *range = RANGE (set, i);

      if (starts_sequence (set, i))
        weir_mysql_gtid_append (&(WeirMysqlGtid){ range->sequence, range->server,
                                                  set->is_mariadb ? range->last : range->first },
                                set->is_mariadb, g_string_append (text, i > 0 ? "," : ""));
      else
        g_string_append_printf (text, ":%" G_GUINT64_FORMAT, range->first);
      if (!set->is_mariadb && range->last > range->first)
        g_string_append_printf (text, "-%" G_GUINT64_FORMAT, range->last);
    }
  return g_string_free (text, FALSE);
}

void
weir_mysql_append_number (GByteArray *out, guint64 number, guint size)
{
  guint64 little = GUINT64_TO_LE (number);

  g_byte_array_append (out, (const guint8 *) &little, size);
}

void
weir_mysql_gtids_encode (const WeirMysqlGtids *set, GByteArray *out)
{
  guint64 n_sequences = 0;
  gboolean has_tags = FALSE;

  for (guint i = 0; i < set->ranges->len; i++)
    {
      n_sequences += starts_sequence (set, i);
      has_tags |= *RANGE (set, i)->sequence.tag != '\0';
    }

  /* Servers before 8.3 know only the form without tags. */
  weir_mysql_append_number (
      out, has_tags ? TAGGED_FORMAT << 56 | n_sequences << 8 | TAGGED_FORMAT : n_sequences, 8);
  for (guint start = 0, end; start < set->ranges->len; start = end)
    {
      const WeirMysqlSequence *sequence = &RANGE (set, start)->sequence;

      for (end = start + 1; end < set->ranges->len && !starts_sequence (set, end);)
        end++;
      g_byte_array_append (out, sequence->uuid, sizeof sequence->uuid);
      weir_mysql_append_number (out, strlen (sequence->tag) << 1, has_tags ? 1 : 0);
      g_byte_array_append (out, (const guint8 *) sequence->tag, (guint) strlen (sequence->tag));
      weir_mysql_append_number (out, end - start, 8);
      for (guint i = start; i < end; i++)
        {
          weir_mysql_append_number (out, RANGE (set, i)->first, 8);
          weir_mysql_append_number (out, RANGE (set, i)->last + 1, 8);
        }
    }
}

gboolean
weir_mysql_gtids_contain (const WeirMysqlGtids *set, const WeirMysqlGtids *part)
{
  g_autoptr (WeirMysqlGtids) both = weir_mysql_gtids_copy (set);

  for (guint i = 0; i < part->ranges->len; i++)
    if (add_range (both, RANGE (part, i)))
      return FALSE;
  return TRUE;
}

guint64
weir_mysql_gtids_count (const WeirMysqlGtids *set)
{
  guint64 count = 0;

  for (guint i = 0; i < set->ranges->len; i++)
    count += RANGE (set, i)->last - RANGE (set, i)->first + 1;
  return count;
}
