/* The sockets under libmongoc. Its own wait where a stop cannot end them. */
#pragma once

#include "connection.h"

/* A mongoc_stream_initiator_t, whose data is the WeirMongodbConnection. */
mongoc_stream_t *weir_mongodb_open_stream (const mongoc_uri_t *uri, const mongoc_host_list_t *host,
                                           void *data, bson_error_t *unused);
