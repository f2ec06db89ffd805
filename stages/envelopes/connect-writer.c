/* weir's values as Connect's. */
#include "connect.h"

#include <math.h>

/* In seconds. Debezium's is a twelfth of 365.25 days. */
#define MONTH 2629800

static void
put (GString *out, WeirValue value)
{
  weir_json_append (out, &value);
}

static const char *
get_text (const WeirValue *value, WeirArena *arena)
{
  return weir_span_dup (weir_value_get_text (value, arena), arena);
}

/* PostgreSQL's money is text: -$1,234.50. */
static WeirValue
strip_currency (WeirValue value, WeirArena *arena)
{
  WeirSpan text = weir_span_of_string (&value);
  gsize length = 0;
  char *digits;

  if (!weir_span_starts_with (text, "$") && !weir_span_starts_with (text, "-$"))
    return value;
  digits = weir_arena_alloc (arena, text.length);
  for (gsize i = 0; i < text.length; i++)
    if (text.data[i] != '$' && text.data[i] != ',')
      digits[length++] = text.data[i];
  return weir_value_text (WEIR_TYPE_DECIMAL, digits, length);
}

static gboolean
write_integer (const WeirConnectType *type, WeirValue value, GString *out)
{
  gint64 integer, most = strcmp (type->wire, "int64") == 0   ? G_MAXINT64
                         : strcmp (type->wire, "int32") == 0 ? G_MAXINT32
                                                             : G_MAXINT16;

  if (value.type == WEIR_TYPE_BOOLEAN)
    value = weir_value_integer (value.as.boolean);
  if (!weir_value_get_integer (&value, &integer) || integer > most || integer < -most - 1)
    return FALSE;
  put (out, weir_value_integer (integer));
  return TRUE;
}

/* Java prints a point in every double, and a key's bytes depend on it. */
static gboolean
write_double (WeirValue value, WeirArena *arena, GString *out)
{
  gsize start = out->len;
  double real;

  value = strip_currency (value, arena);
  if (!weir_value_get_double (&value, &real))
    return FALSE;
  put (out, value.type == WEIR_TYPE_DOUBLE ? value : weir_value_double (real));
  if (strpbrk (out->str + start, ".eE\"") == NULL)
    g_string_append (out, ".0");
  return TRUE;
}

static gboolean
write_plain (const WeirConnectType *type, WeirValue value, WeirArena *arena, GString *out)
{
  WeirSpan text;
  gboolean boolean;
  gint64 integer;

  switch (type->type)
    {
    case WEIR_TYPE_BOOLEAN:
      if (weir_value_get_integer (&value, &integer) && (integer == 0 || integer == 1))
        boolean = integer == 1;
      else if (!weir_value_get_boolean (&value, &boolean))
        return FALSE;
      put (out, weir_value_boolean (boolean));
      return TRUE;
    case WEIR_TYPE_INTEGER:
      return write_integer (type, value, out);
    case WEIR_TYPE_DOUBLE:
      return write_double (value, arena, out);
    case WEIR_TYPE_BYTES:
      text = weir_value_get_bytes (&value, arena);
      put (out, weir_value_bytes (text.data, text.length));
      return TRUE;
    default:
      weir_json_append_string (out, weir_value_get_text (&value, arena));
      return TRUE;
    }
}

static gboolean
write_decimal (const WeirConnectField *field, WeirValue value, WeirArena *arena, GString *out)
{
  gboolean varies = field->type->form == WEIR_FORM_VARIABLE_DECIMAL;
  gint64 scale = varies ? WEIR_SCALE_KEEP : field->scale;
  WeirSpan bytes;

  if (!weir_decimal_to_unscaled (strip_currency (value, arena), &scale, arena, &bytes, NULL))
    return FALSE;
  if (varies)
    g_string_append_printf (out, "{\"scale\":%d,\"value\":", (int) scale);
  put (out, weir_value_bytes (bytes.data, bytes.length));
  g_string_append (out, varies ? "}" : "");
  return TRUE;
}

/* Adds [+-]H:MM:SS[.F], whose first number is @hours and ends at @p. Returns what follows it. */
static const char *
add_clock (const char *p, gboolean is_negative, gint64 hours, gint64 per_second, gint64 *total)
{
  gint64 count = ABS (hours);

  for (int part = 0; part < 2; part++, p += 3)
    {
      if (p[0] != ':' || !g_ascii_isdigit (p[1]) || !g_ascii_isdigit (p[2]))
        return NULL;
      count = count * 60 + (p[1] - '0') * 10 + (p[2] - '0');
    }
  if (__builtin_mul_overflow (count, per_second, &count) || count > G_MAXINT64 - per_second)
    return NULL;
  if (*p == '.')
    for (p++, per_second /= 10; g_ascii_isdigit (*p); p++, per_second /= 10)
      count += (*p - '0') * per_second;
  return __builtin_add_overflow (*total, is_negative ? -count : count, total) ? NULL : p;
}

/* A time, or an interval as PostgreSQL prints it: "1 year 2 mons -3 days +04:05:06.7". */
static gboolean
write_clock (const WeirConnectType *type, const char *p, GString *out)
{
  gint64 total = 0;

  do
    {
      char *end;
      gint64 number = g_ascii_strtoll (p, &end, 10), part;
      gint64 unit = g_str_has_prefix (end, " year")  ? 12 * MONTH
                    : g_str_has_prefix (end, " mon") ? MONTH
                    : g_str_has_prefix (end, " day") ? WEIR_CONNECT_DAY
                                                     : 0;

      if (end == p || number < -(gint64) G_MAXUINT32 || number > G_MAXUINT32)
        return FALSE;
      if (unit == 0)
        p = add_clock (end, *p == '-', number, type->per_second, &total);
      else if (__builtin_mul_overflow (number, unit * type->per_second, &part)
               || __builtin_add_overflow (total, part, &total))
        return FALSE;
      else
        p = end + 1 + strcspn (end + 1, " ");
      if (p == NULL)
        return FALSE;
      p += *p == ' ';
    }
  while (*p != '\0');
  return write_integer (type, weir_value_integer (total), out);
}

/* In UTC, with at least @digits after the second. */
static void
write_iso (const WeirDateTime *time, gboolean has_date, int digits, GString *out)
{
  gsize point;

  g_string_append_c (out, '"');
  if (has_date)
    g_string_append_printf (out, "%04d-%02d-%02dT", time->year, time->month, time->day);
  g_string_append_printf (out, "%02d:%02d:%02d.%09d", time->hour, time->minute, time->second,
                          time->nanosecond);
  point = out->len - strlen (".123456789");
  while (out->len > point + 1 + (gsize) digits && out->str[out->len - 1] == '0')
    g_string_truncate (out, out->len - 1);
  g_string_append (g_string_truncate (out, out->len == point + 1 ? point : out->len), "Z\"");
}

/* MySQL allows a year, month or day of zero. */
static gboolean
is_zero_date (WeirSpan text)
{
  return text.length >= strlen ("0000-00-00")
         && (memcmp (text.data, "0000-", 5) == 0 || memcmp (text.data + 4, "-00-", 4) == 0
             || memcmp (text.data + 7, "-00", 3) == 0);
}

static gboolean
write_moment (const WeirConnectField *field, WeirValue value, WeirArena *arena, GString *out)
{
  const WeirConnectType *type = field->type;
  WeirSpan text = weir_value_get_text (&value, arena);
  WeirDateTime time;
  gint64 count;

  if (weir_span_is (text, "infinity") || weir_span_is (text, "-infinity"))
    {
      put (out, type->form != WEIR_FORM_EPOCH ? value
                : *text.data == '-'           ? weir_value_integer (WEIR_CONNECT_MINUS_INFINITY)
                                              : weir_value_integer (WEIR_CONNECT_INFINITY));
      return type->form != WEIR_FORM_DAYS;
    }
  if (!weir_datetime_from_value (&value, &time, NULL))
    {
      weir_connect_write_nothing (field, out);
      return is_zero_date (text);
    }

  count = weir_datetime_to_epoch (&time, NULL);
  if (type->form == WEIR_FORM_DAYS)
    return count % WEIR_CONNECT_DAY == 0
           && write_integer (type, weir_value_integer (count / WEIR_CONNECT_DAY), out);
  if (type->form == WEIR_FORM_EPOCH)
    return !__builtin_mul_overflow (count, type->per_second, &count)
           && !__builtin_add_overflow (
               count, time.nanosecond / (WEIR_CONNECT_NANOSECONDS / type->per_second), &count)
           && write_integer (type, weir_value_integer (count), out);
  if (!weir_datetime_move_to_zone (&time, NULL, NULL))
    return FALSE;
  write_iso (&time, type->form == WEIR_FORM_ISO, type->form == WEIR_FORM_ISO ? field->size : 0,
             out);
  return TRUE;
}

/* MySQL's are a number, and PostgreSQL's a string of digits. The bytes are little-endian. */
static gboolean
write_bits (const WeirConnectField *field, WeirValue value, WeirArena *arena, GString *out)
{
  const char *text = get_text (&value, arena);
  gsize count = value.type == WEIR_TYPE_STRING ? strlen (text) : (gsize) MIN (field->size, 64);
  guint8 *bytes = memset (weir_arena_alloc (arena, count / 8 + 1), 0, count / 8 + 1);
  guint64 number = 0;

  if (value.type == WEIR_TYPE_STRING
          ? strspn (text, "01") != count
          : !g_ascii_string_to_unsigned (text, 10, 0, G_MAXUINT64 >> (64 - count), &number, NULL))
    return FALSE;
  for (gsize bit = 0; bit < count; bit++)
    if (value.type == WEIR_TYPE_STRING ? text[count - 1 - bit] == '1' : (number >> bit & 1) != 0)
      bytes[bit / 8] |= (guint8) (1 << bit % 8);
  put (out, weir_value_bytes (bytes, (count + 7) / 8));
  return TRUE;
}

static void
append_coordinate (GString *wkb, double real)
{
  guint64 bits;

  memcpy (&bits, &real, sizeof bits);
  bits = GUINT64_TO_LE (bits);
  g_string_append_len (wkb, (const char *) &bits, sizeof bits);
}

/* From PostgreSQL's "(x,y)". */
static gboolean
write_point (const char *text, WeirArena *arena, GString *out)
{
  g_autoptr (GString) wkb = g_string_new_len ("\1\1\0\0\0", 5);

  for (const char *before = "(,"; *before != '\0'; before++)
    {
      char *end = NULL;
      double real = *text == *before ? g_ascii_strtod (text + 1, &end) : 0;

      if (end == NULL || !isfinite (real))
        return FALSE;
      g_string_append (out, *before == '(' ? "{\"x\":" : ",\"y\":");
      write_double (weir_value_double (real), arena, out);
      append_coordinate (wkb, real);
      text = end;
    }
  weir_put_member (out, "wkb", weir_value_bytes (wkb->str, wkb->len));
  g_string_append (out, ",\"srid\":null}");
  return TRUE;
}

/* MySQL's starts with its SRID. */
static gboolean
write_geometry (WeirSpan bytes, GString *out)
{
  guint32 srid;

  if (bytes.length < sizeof srid)
    return FALSE;
  memcpy (&srid, bytes.data, sizeof srid);
  g_string_append_c (out, '{');
  weir_put_member (out, "wkb",
                   weir_value_bytes (bytes.data + sizeof srid, bytes.length - sizeof srid));
  weir_put_member (out, "srid",
                   srid != 0 ? weir_value_integer (GUINT32_FROM_LE (srid)) : weir_value_null ());
  g_string_append_c (out, '}');
  return TRUE;
}

static gboolean
write_array (const WeirConnectField *field, WeirValue list, WeirArena *arena, GString *out,
             GError **error)
{
  g_string_append_c (out, '[');
  for (guint i = 0; i < list.length; i++)
    {
      if (list.as.items[i].type == WEIR_TYPE_LIST)
        return weir_fail_record (error, "invalid_value", "Debezium's arrays have one dimension");
      g_string_append (out, i > 0 ? "," : "");
      if (!weir_connect_write (field->members, list.as.items[i], arena, out, error))
        return FALSE;
    }
  g_string_append_c (out, ']');
  return TRUE;
}

static gboolean
write_scalar (const WeirConnectField *field, WeirValue value, WeirArena *arena, GString *out)
{
  switch (field->type->form)
    {
    case WEIR_FORM_PLAIN:
      return write_plain (field->type, value, arena, out);
    case WEIR_FORM_DECIMAL:
    case WEIR_FORM_VARIABLE_DECIMAL:
      return write_decimal (field, value, arena, out);
    case WEIR_FORM_CLOCK:
      return write_clock (field->type, get_text (&value, arena), out);
    case WEIR_FORM_DAYS:
    case WEIR_FORM_EPOCH:
    case WEIR_FORM_ISO:
    case WEIR_FORM_ZONED_TIME:
      return write_moment (field, value, arena, out);
    case WEIR_FORM_BITS:
      return write_bits (field, value, arena, out);
    case WEIR_FORM_POINT:
      return write_point (get_text (&value, arena), arena, out);
    case WEIR_FORM_GEOMETRY:
      return write_geometry (weir_value_get_bytes (&value, arena), out);
    default:
      put (out, value);
      return field->type->form == WEIR_FORM_ANY;
    }
}

gboolean
weir_connect_write (const WeirConnectField *field, WeirValue value, WeirArena *arena, GString *out,
                    GError **error)
{
  if (value.type <= WEIR_TYPE_NULL)
    {
      g_string_append (out, "null");
      return TRUE;
    }
  if (field->type->form == WEIR_FORM_ARRAY && value.type == WEIR_TYPE_LIST)
    return write_array (field, value, arena, out, error);
  if (write_scalar (field, value, arena, out))
    return TRUE;

  weir_connect_refuse (field, &value, error);
  if (field->type->type == WEIR_TYPE_DECIMAL)
    return weir_hint (error, "With \"decimal_handling: string\", any decimal can be written.");
  if (field->type->type == WEIR_TYPE_INTEGER && value.type == WEIR_TYPE_DECIMAL)
    return weir_hint (error, "For a BIGINT UNSIGNED, set \"precise_unsigned: true\".");
  return weir_hint (error, "Make the field a string with a field_converter, or remove it.");
}

void
weir_connect_write_nothing (const WeirConnectField *field, GString *out)
{
  static const char *const zeros[WEIR_FORM_STRUCT + 1] = {
    [WEIR_FORM_DECIMAL] = "\"AA==\"",
    [WEIR_FORM_VARIABLE_DECIMAL] = "{\"scale\":0,\"value\":\"AA==\"}",
    [WEIR_FORM_ISO] = "\"1970-01-01T00:00:00Z\"",
    [WEIR_FORM_ZONED_TIME] = "\"00:00:00Z\"",
    [WEIR_FORM_BITS] = "\"\"",
    [WEIR_FORM_POINT] = "{\"x\":0.0,\"y\":0.0,\"wkb\":null,\"srid\":null}",
    [WEIR_FORM_GEOMETRY] = "{\"wkb\":\"\",\"srid\":null}",
    [WEIR_FORM_ARRAY] = "[]",
  };
  const WeirConnectType *type = field->type;

  if (field->is_optional)
    g_string_append (out, "null");
  else if (zeros[type->form] != NULL)
    g_string_append (out, zeros[type->form]);
  else if (type->form == WEIR_FORM_PLAIN && type->type >= WEIR_TYPE_STRING)
    g_string_append (out, "\"\"");
  else
    g_string_append (out, type->type == WEIR_TYPE_BOOLEAN ? "false" : "0");
}
