#include "spool.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define MEMORY_LIMIT (2u << 20)
#define PARKED_LIMIT (16u << 10)
#define MAX_READ_AHEAD (64u << 10)
#define HEAD_SIZE (sizeof (guint32) + 1)

struct WeirSpool
{
  int fd;          /* Or -1. */
  guint64 n_filed; /* The bytes that precede @tail. */
  GByteArray *tail;
  GByteArray *window; /* What was last read of the file. */
  guint64 window_start;
};

WeirSpool *
weir_spool_new (void)
{
  return g_memdup2 (&(WeirSpool){ -1, 0, g_byte_array_new (), g_byte_array_new () },
                    sizeof (WeirSpool));
}

void
weir_spool_free (WeirSpool *spool)
{
  if (spool->fd >= 0)
    close (spool->fd);
  g_byte_array_unref (spool->tail);
  g_byte_array_unref (spool->window);
  g_free (spool);
}

static gboolean
fail (const char *reason, GError **error)
{
  weir_fail (error, WEIR_ERROR_FATAL, "could not hold changes in folder \"%s\": %s",
             g_get_tmp_dir (), reason);
  return weir_hint (error, "Make room there, or name another folder in TMPDIR, and run again.");
}

static gboolean
write_out (WeirSpool *spool, const void *data, gsize length, GError **error)
{
  g_autofree char *path = NULL;
  g_autoptr (GError) cause = NULL;

  if (spool->fd < 0 && (spool->fd = g_file_open_tmp ("weir-XXXXXX", &path, &cause)) < 0)
    return fail (cause->message, error);
  if (path != NULL)
    g_unlink (path);
  for (gsize done = 0; done < length;)
    {
      gssize count =
          pwrite (spool->fd, (const char *) data + done, length - done, (off_t) spool->n_filed);

      if (count < 0)
        return fail (g_strerror (errno), error);
      done += (gsize) count;
      spool->n_filed += (gsize) count;
    }
  return TRUE;
}

static gboolean
file_tail (WeirSpool *spool, GError **error)
{
  gboolean succeeded = write_out (spool, spool->tail->data, spool->tail->len, error);

  g_byte_array_set_size (spool->tail, 0);
  return succeeded;
}

gboolean
weir_spool_append (WeirSpool *spool, guint8 kind, WeirSpan bytes, GError **error)
{
  guint32 length = (guint32) bytes.length;
  guint8 head[HEAD_SIZE] = { kind };

  memcpy (head + 1, &length, sizeof length);
  g_byte_array_append (spool->tail, head, sizeof head);
  if (spool->tail->len + bytes.length > MEMORY_LIMIT)
    return file_tail (spool, error) && write_out (spool, bytes.data, bytes.length, error);
  g_byte_array_append (spool->tail, (const guint8 *) bytes.data, length);
  return TRUE;
}

guint64
weir_spool_get_end (const WeirSpool *spool)
{
  return spool->n_filed + spool->tail->len;
}

void
weir_spool_cut (WeirSpool *spool, guint64 end)
{
  spool->n_filed = MIN (spool->n_filed, end);
  g_byte_array_set_size (spool->tail, (guint) (end - spool->n_filed));
  g_byte_array_set_size (spool->window, 0);
  if (spool->n_filed > 0 || spool->fd < 0)
    return;
  close (spool->fd);
  spool->fd = -1;
  g_free (g_byte_array_steal (spool->window, NULL));
}

gboolean
weir_spool_park (WeirSpool *spool, GError **error)
{
  g_autoptr (GByteArray) roomy = NULL;

  if (spool->tail->len > PARKED_LIMIT && !file_tail (spool, error))
    return FALSE;
  roomy = spool->tail;
  spool->tail = g_byte_array_append (g_byte_array_new (), roomy->data, roomy->len);
  return TRUE;
}

/* It grows for as long as the reads are in order. */
static gboolean
move_window (WeirSpool *spool, guint64 start, guint length, GError **error)
{
  gboolean is_in_order =
      start >= spool->window_start && start <= spool->window_start + spool->window->len;
  guint64 ahead = is_in_order ? MIN (2 * (guint64) spool->window->len, MAX_READ_AHEAD) : 0;
  guint size = (guint) MAX (length, MIN (ahead, spool->n_filed - start));

  spool->window_start = start;
  g_byte_array_set_size (spool->window, size);
  errno = EIO;
  if (pread (spool->fd, spool->window->data, size, (off_t) start) == (gssize) size)
    return TRUE;
  g_byte_array_set_size (spool->window, 0);
  return fail (g_strerror (errno), error);
}

static gboolean
read_in (WeirSpool *spool, guint64 *at, guint length, const guint8 **data, GError **error)
{
  guint64 start = *at;

  *at += length;
  if (start >= spool->n_filed)
    {
      *data = spool->tail->data + (start - spool->n_filed);
      return TRUE;
    }
  if ((start < spool->window_start || *at > spool->window_start + spool->window->len)
      && !move_window (spool, start, length, error))
    return FALSE;
  *data = spool->window->data + (start - spool->window_start);
  return TRUE;
}

gboolean
weir_spool_read (WeirSpool *spool, guint64 *at, guint8 *kind, WeirSpan *bytes, GError **error)
{
  const guint8 *data;
  guint32 length;

  if (!read_in (spool, at, HEAD_SIZE, &data, error))
    return FALSE;
  *kind = data[0];
  memcpy (&length, data + 1, sizeof length);
  if (!read_in (spool, at, length, &data, error))
    return FALSE;
  *bytes = (WeirSpan){ (const char *) data, length };
  return TRUE;
}
