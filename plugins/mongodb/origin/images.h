/* Looks up the documents of updates that came without one.
 *
 * The server keeps old versions for some minutes, so it is asked for each document as the update's
 * transaction left it. Past that, the document is taken as it is now. It then runs ahead of the log
 * for a while, and the last change to it makes it right. */
#pragma once

#include "cursor.h"

typedef struct
{
  WeirMongodbSource *source;
  GPtrArray *replies; /* Cursors, which the events of the last call point into. */
  guint limit;        /* Of the documents asked for at once, which follows their size. */
  guint64 too_old;    /* It is no use to ask for this time, or an earlier one. */
  guint64 reach;      /* The latest time that a document was taken from, ahead of the log; or 0. */
} WeirMongodbImages;

void weir_mongodb_images_init (WeirMongodbImages *images, WeirMongodbSource *source);
void weir_mongodb_images_clear (WeirMongodbImages *images);

/* Serves the first of @events, and as many of the others as the same queries can. An update keeps
 * an empty document if that has been deleted, which a later event then tells. */
gboolean weir_mongodb_images_fill (WeirMongodbImages *images, WeirMongodbEvent *events, guint count,
                                   GError **error);
