/* `record_layout: streamsets`: wal2json's transactions, cut into pieces of one change each. */
#pragma once

#include <weir/weir.h>

/* Lays out anew each row of a batch that the origin has just filled. */
void weir_pg_lay_out_as_streamsets (WeirBatch *batch);
