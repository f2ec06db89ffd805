/* A stream is a stack of layers: the descriptor, then gzip and iconv where the first bytes call
 * for them. Plain UTF-8 has one layer, and goes from read() straight into the caller's buffer. */
#include "stream.h"

#include "file.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#define HELD_SIZE ((gsize) 64 * 1024)
#define LONGEST_CHARACTER 16
#define NOT_UTF8 '\xff'

typedef struct Layer Layer;

struct Layer
{
  /* Makes up to @size bytes. Making none is no end, unless it sets @has_ended. */
  gboolean (*make) (WeirStream *stream, Layer *layer, char *buffer, gsize size, gsize *count,
                    GError **error);
  gboolean has_ended;
  Layer *below;

  /* Made, but not yet taken. */
  char *held;
  gsize start, end;
};

struct WeirStream
{
  WeirContext *context;
  int fd;
  const char *name, *encoding;
  gboolean may_block;
  gint64 patience;
  gboolean is_silent; /* The descriptor had nothing within that. */

  Layer raw, unpacked, converted, *top;
  gboolean knows_packing, knows_encoding;
  z_stream inflater;
  gboolean in_member;
  GIConv converter;
  gsize unit; /* The bytes in a code unit of the encoding. */
};

static WeirSpan
get_held (const Layer *layer)
{
  return (WeirSpan){ layer->held != NULL ? layer->held + layer->start : "",
                     layer->end - layer->start };
}

/* Makes room for @before and @after bytes around what the layer holds. */
static void
make_room (Layer *layer, gsize before, gsize after)
{
  WeirSpan held = get_held (layer);
  char *moved = g_malloc (before + held.length + after);

  memcpy (moved + before, held.data, held.length);
  g_free (layer->held);
  layer->held = moved;
  layer->start = before;
  layer->end = before + held.length;
}

static gboolean
hold_more (WeirStream *stream, Layer *layer, GError **error)
{
  gsize count = 0;

  make_room (layer, 0, HELD_SIZE);
  if (!layer->make (stream, layer, layer->held + layer->end, HELD_SIZE, &count, error))
    return FALSE;
  layer->end += count;
  return TRUE;
}

static gboolean
make_raw (WeirStream *stream, Layer *layer, char *buffer, gsize size, gsize *count, GError **error)
{
  gboolean is_ready = !stream->may_block;
  gssize got;

  /* A stop is like silence here: what a pipe has given must still be handed on. */
  if (!is_ready)
    weir_context_wait (stream->context, stream->fd, POLLIN, stream->patience, &is_ready, NULL);
  stream->is_silent = !is_ready;
  if (stream->is_silent)
    return TRUE;

  got = read (stream->fd, buffer, size);
  if (got < 0)
    return errno == EINTR || errno == EAGAIN || weir_file_fail (error, "read", stream->name);
  *count = (gsize) got;
  layer->has_ended = got == 0;
  return TRUE;
}

static gboolean
fail_gzip (const WeirStream *stream, const char *reason, GError **error)
{
  weir_fail (error, WEIR_ERROR_FATAL, "cannot unpack \"%s\": %s", stream->name, reason);
  return weir_hint (error,
                    "The file is damaged or still being written. Run again when it is whole.");
}

static gboolean
make_unpacked (WeirStream *stream, Layer *layer, char *buffer, gsize size, gsize *count,
               GError **error)
{
  z_stream *inflater = &stream->inflater;
  Layer *below = layer->below;
  int result = Z_BUF_ERROR;

  /* Tape and block devices pad the last member with zeros. */
  while (!stream->in_member && below->start < below->end && below->held[below->start] == '\0')
    below->start++;
  stream->in_member |= below->start < below->end;

  inflater->next_in = (const Bytef *) get_held (below).data;
  inflater->avail_in = (uInt) get_held (below).length;
  inflater->next_out = (Bytef *) buffer;
  inflater->avail_out = (uInt) MIN (size, G_MAXINT);
  if (stream->in_member)
    result = inflate (inflater, Z_NO_FLUSH);
  below->start = below->end - inflater->avail_in;
  *count = (gsize) ((char *) inflater->next_out - buffer);

  if (result == Z_STREAM_END)
    {
      stream->in_member = FALSE;
      result = inflateReset (inflater);
    }
  if (result == Z_OK)
    return TRUE;
  if (result != Z_BUF_ERROR)
    return fail_gzip (stream, inflater->msg != NULL ? inflater->msg : zError (result), error);
  if (!below->has_ended)
    return hold_more (stream, below, error);
  layer->has_ended = TRUE;
  return !stream->in_member || fail_gzip (stream, "the gzip data is cut short", error);
}

/* @size is at least LONGEST_CHARACTER. */
static gboolean
make_converted (WeirStream *stream, Layer *layer, char *buffer, gsize size, gsize *count,
                GError **error)
{
  Layer *below = layer->below;
  char *in = (char *) get_held (below).data, *out = buffer;
  gsize left = get_held (below).length;
  gboolean is_invalid = g_iconv (stream->converter, &in, &left, &out, &size) == (gsize) -1
                        && (errno == EILSEQ || (errno == EINVAL && below->has_ended));

  if (is_invalid && size > 0)
    {
      *out++ = NOT_UTF8;
      left -= MIN (left, stream->unit);
    }
  below->start = below->end - left;
  if (out == buffer && below->has_ended)
    {
      /* Some encodings hold a letter back, in case an accent follows. */
      g_iconv (stream->converter, NULL, NULL, &out, &size);
      layer->has_ended = TRUE;
    }
  *count = (gsize) (out - buffer);
  return *count > 0 || layer->has_ended || hold_more (stream, below, error);
}

static void
push_layer (WeirStream *stream, Layer *layer)
{
  layer->below = stream->top;
  stream->top = layer;
}

/* Whether the text is too short so far to tell if it starts with @magic. */
static gboolean
may_become (const Layer *layer, WeirSpan magic)
{
  WeirSpan held = get_held (layer);

  return !layer->has_ended && held.length < magic.length
         && memcmp (held.data, magic.data, held.length) == 0;
}

static gboolean
starts_with (const Layer *layer, WeirSpan magic)
{
  WeirSpan held = get_held (layer);

  return held.length >= magic.length && memcmp (held.data, magic.data, magic.length) == 0;
}

static gboolean
detect_packing (WeirStream *stream, GError **error)
{
  const WeirSpan magic = { "\x1f\x8b", 2 };

  if (may_become (stream->top, magic))
    return hold_more (stream, stream->top, error);
  stream->knows_packing = TRUE;
  if (!starts_with (stream->top, magic))
    return TRUE;
  if (inflateInit2 (&stream->inflater, WEIR_GZIP_WINDOW_BITS) != Z_OK)
    return fail_gzip (stream, "out of memory", error);
  push_layer (stream, &stream->unpacked);
  return TRUE;
}

static gboolean
is_utf8 (const char *encoding)
{
  return encoding == NULL || g_ascii_strcasecmp (encoding, "UTF-8") == 0
         || g_ascii_strcasecmp (encoding, "UTF8") == 0;
}

static gsize
measure_encoded (const char *text, const char *encoding)
{
  gsize length = 0;

  g_free (g_convert (text, -1, encoding, "UTF-8", NULL, &length, NULL));
  return length;
}

gboolean
weir_encoding_check (const char *encoding, GError **error)
{
  if (is_utf8 (encoding) || (*encoding != '\0' && measure_encoded ("a", encoding) > 0))
    return TRUE;
  weir_fail (error, WEIR_ERROR_INVALID, "there is no encoding called \"%s\"", encoding);
  return weir_hint (error, "Common ones are UTF-8, UTF-16LE, WINDOWS-1252 and ISO-8859-1. `iconv "
                           "-l` lists them all.");
}

static gboolean
detect_encoding (WeirStream *stream, GError **error)
{
  const char *encoding;
  gsize mark_length;

  if (!weir_encoding_detect (get_held (stream->top), stream->top->has_ended, &encoding,
                             &mark_length))
    return hold_more (stream, stream->top, error);
  if (mark_length == 0 && !is_utf8 (stream->encoding))
    encoding = stream->encoding;
  stream->top->start += mark_length;
  stream->knows_encoding = TRUE;
  if (is_utf8 (encoding))
    return TRUE;
  if (!weir_encoding_check (encoding, error))
    return FALSE;

  stream->converter = g_iconv_open ("UTF-8", encoding);
  stream->unit = measure_encoded ("aa", encoding) - measure_encoded ("a", encoding);
  push_layer (stream, &stream->converted);
  return TRUE;
}

/* One step, which may give no bytes. */
static gboolean
read_some (WeirStream *stream, char *buffer, gsize size, gsize *count, GError **error)
{
  Layer *top = stream->top;
  WeirSpan held = get_held (top);

  if (!stream->knows_packing)
    return detect_packing (stream, error);
  if (!stream->knows_encoding)
    return detect_encoding (stream, error);
  if (held.length == 0)
    return size < LONGEST_CHARACTER ? hold_more (stream, top, error)
                                    : top->make (stream, top, buffer, size, count, error);

  *count = MIN (size, held.length);
  memcpy (buffer, held.data, *count);
  top->start += *count;
  return TRUE;
}

gboolean
weir_stream_read (WeirStream *stream, char *buffer, gsize size, gint64 patience, gsize *count,
                  GError **error)
{
  stream->patience = patience;
  stream->is_silent = FALSE;
  for (*count = 0; *count < size && !stream->is_silent && !weir_stream_has_ended (stream);)
    {
      gsize step = 0;

      if (!read_some (stream, buffer + *count, size - *count, &step, error))
        return FALSE;
      *count += step;
    }
  return TRUE;
}

gboolean
weir_stream_read_tail (WeirStream *stream, GString *tail, gsize size, GError **error)
{
  g_autofree char *buffer = g_malloc (HELD_SIZE);
  gsize count;

  do
    {
      if (!weir_stream_read (stream, buffer, HELD_SIZE, 0, &count, error))
        return FALSE;
      g_string_append_len (tail, buffer, (gssize) count);
      g_string_erase (tail, 0, (gssize) (tail->len - MIN (tail->len, size)));
    }
  while (count > 0);
  return TRUE;
}

void
weir_stream_unread (WeirStream *stream, WeirSpan text)
{
  Layer *top = stream->top;

  if (text.length == 0)
    return;
  if (text.length > top->start)
    make_room (top, text.length, 0);
  top->start -= text.length;
  memcpy (top->held + top->start, text.data, text.length);
}

gboolean
weir_stream_has_ended (const WeirStream *stream)
{
  return stream->top->has_ended && get_held (stream->top).length == 0;
}

gboolean
weir_stream_is_gzip (const WeirStream *stream)
{
  return stream->unpacked.below != NULL;
}

WeirStream *
weir_stream_new (WeirContext *context, int fd, const char *name, const WeirFormatDescriptor *format,
                 const char *encoding)
{
  WeirStream *stream = g_new (WeirStream, 1);
  struct stat status;

  *stream = (WeirStream){
    .context = context,
    .fd = fd,
    .name = name,
    .encoding = encoding,
    .knows_encoding = weir_file_is_binary (format),
    .may_block = fstat (fd, &status) != 0 || !S_ISREG (status.st_mode),
    .raw.make = make_raw,
    .unpacked.make = make_unpacked,
    .converted.make = make_converted,
    .top = &stream->raw,
  };
  return stream;
}

void
weir_stream_free (WeirStream *stream)
{
  if (weir_stream_is_gzip (stream))
    inflateEnd (&stream->inflater);
  if (stream->converted.below != NULL)
    g_iconv_close (stream->converter);
  for (Layer *layer = stream->top; layer != NULL; layer = layer->below)
    g_free (layer->held);
  g_free (stream);
}
