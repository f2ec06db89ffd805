#include "logical.h"

#define SECONDS_PER_DAY 86400
#define NANOSECONDS_PER_SECOND 1000000000
#define UUID_SIZE 16
#define UUID_LENGTH 36

static const char *
read_time (const WeirAvroType *type, WeirValue *value, WeirArena *arena)
{
  gint64 count = value->as.integer;
  WeirDateTime time;

  if (type->value_type == WEIR_TYPE_DATE)
    count *= SECONDS_PER_DAY;
  if (type->value_type == WEIR_TYPE_TIME
      && (count < 0 || count >= SECONDS_PER_DAY * type->per_second))
    return "is no time of day";
  if (!weir_datetime_from_epoch (count / type->per_second,
                                 count % type->per_second
                                     * (NANOSECONDS_PER_SECOND / type->per_second),
                                 NULL, &time, NULL))
    return "is outside the years 1 to 9999";
  *value = weir_datetime_to_value (&time, type->value_type, arena);
  return NULL;
}

const char *
weir_avro_time_to_count (const WeirAvroType *type, const WeirValue *value, gboolean may_cut,
                         gint64 *count)
{
  gint64 unit = NANOSECONDS_PER_SECOND / type->per_second, seconds;
  WeirDateTime time;

  if (!weir_datetime_from_value (value, &time, NULL))
    return "is no time of day or date in the years 1 to 9999";
  if ((value->type == WEIR_TYPE_TIME) != (type->value_type == WEIR_TYPE_TIME))
    return "is another kind of time";
  if (type->value_type != WEIR_TYPE_ZONED_TIMESTAMP && time.has_offset && time.offset != 0)
    return "has a time zone";
  seconds = weir_datetime_to_epoch (&time, NULL);
  if (type->value_type == WEIR_TYPE_DATE)
    {
      *count = seconds / SECONDS_PER_DAY;
      return seconds % SECONDS_PER_DAY != 0 || time.nanosecond != 0 ? "has a time of day" : NULL;
    }
  if (!may_cut && time.nanosecond % unit != 0)
    return "has finer digits";
  if (__builtin_mul_overflow (seconds, type->per_second, count)
      || __builtin_add_overflow (*count, time.nanosecond / unit, count))
    return "is out of range";
  return NULL;
}

static const char *
read_decimal (const WeirAvroType *type, WeirValue *value, WeirArena *arena)
{
  return value->length <= WEIR_AVRO_MAX_PRECISION
                 && weir_decimal_from_unscaled ((WeirSpan){ value->as.text, value->length },
                                                type->scale, arena, value, NULL)
             ? NULL
             : "is too long for a decimal";
}

static int
count_digits (const WeirValue *decimal)
{
  int count = 0;

  for (guint i = 0; i < decimal->length; i++)
    count += g_ascii_isdigit (decimal->as.text[i]) && (count > 0 || decimal->as.text[i] != '0');
  return count;
}

const char *
weir_avro_decimal_to_bytes (const WeirAvroType *type, const WeirValue *value, WeirArena *arena,
                            WeirSpan *bytes)
{
  gint64 scale = type->scale;
  WeirValue scaled;
  char *padded;

  if (!weir_decimal_rescale (*value, scale, WEIR_ROUND_EXACT, arena, &scaled, NULL)
      || !weir_decimal_to_unscaled (scaled, &scale, arena, bytes, NULL))
    return weir_arena_printf (arena, "is no number with %d decimal places or fewer", type->scale);
  if (count_digits (&scaled) > type->precision
      || (type->kind == WEIR_AVRO_FIXED && bytes->length > type->count))
    return weir_arena_printf (arena, "has too many digits for precision %d", type->precision);
  if (type->kind != WEIR_AVRO_FIXED)
    return NULL;

  padded = weir_arena_alloc (arena, type->count);
  memset (padded, (*bytes->data & 0x80) != 0 ? 0xff : 0, type->count);
  memcpy (padded + type->count - bytes->length, bytes->data, bytes->length);
  *bytes = (WeirSpan){ padded, type->count };
  return NULL;
}

static gboolean
has_hyphen_before (guint byte)
{
  return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

static void
read_uuid (WeirValue *value, WeirArena *arena)
{
  char *text = weir_arena_alloc (arena, UUID_LENGTH), *p = text;

  for (guint i = 0; i < UUID_SIZE; i++)
    {
      if (has_hyphen_before (i))
        *p++ = '-';
      *p++ = "0123456789abcdef"[(guint8) value->as.text[i] >> 4];
      *p++ = "0123456789abcdef"[value->as.text[i] & 0xf];
    }
  *value = weir_value_text (WEIR_TYPE_STRING, text, UUID_LENGTH);
}

const char *
weir_avro_uuid_to_bytes (WeirSpan text, WeirArena *arena, WeirSpan *bytes)
{
  const char *p = weir_arena_copy (arena, text.data, text.length);
  char *out = weir_arena_alloc (arena, UUID_SIZE);

  if (text.length != UUID_LENGTH || !g_uuid_string_is_valid (p))
    return "is no UUID";
  for (guint i = 0; i < UUID_SIZE; i++, p += 2)
    {
      p += has_hyphen_before (i);
      out[i] = (char) (g_ascii_xdigit_value (p[0]) << 4 | g_ascii_xdigit_value (p[1]));
    }
  *bytes = (WeirSpan){ out, UUID_SIZE };
  return NULL;
}

/* Other stages trust a value's text to be of its type. */
static const char *
read_spelt (WeirType type, WeirValue *value, WeirArena *arena)
{
  WeirValue parsed;
  gboolean is_json =
      weir_json_parse ((WeirSpan){ value->as.text, value->length }, arena, &parsed, NULL);

  if (type == WEIR_TYPE_JSON && !is_json)
    return "is not JSON";
  if (type == WEIR_TYPE_DECIMAL && is_json && weir_type_is_number (parsed.type))
    {
      WeirSpan text = weir_value_get_text (&parsed, arena);

      *value = weir_value_text (type, text.data, text.length);
    }
  else if (type == WEIR_TYPE_DECIMAL && !weir_avro_json_spells (value, "NaN")
           && !weir_avro_json_spells (value, "Infinity")
           && !weir_avro_json_spells (value, "-Infinity"))
    return "is no number";
  value->type = (guint8) type;
  return NULL;
}

const char *
weir_avro_logical_read (const WeirAvroType *type, WeirValue *value, WeirArena *arena)
{
  if (type->per_second != 0)
    return read_time (type, value, arena);
  if (type->precision != 0)
    return read_decimal (type, value, arena);
  if (type->kind == WEIR_AVRO_STRING)
    return read_spelt (type->value_type, value, arena);
  read_uuid (value, arena);
  return NULL;
}
