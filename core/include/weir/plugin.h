/* A plugin is a shared object that exports descriptors. Plugins never link each other: they ask
 * for a descriptor by kind and name. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define WEIR_ABI_VERSION 1

#define WEIR_KIND_ORIGIN "origin"
#define WEIR_KIND_PROCESSOR "processor"
#define WEIR_KIND_DESTINATION "destination"
#define WEIR_KIND_FORMAT "format"

/* Every descriptor starts with this. Descriptors grow only at the end, and @size tells how much
 * of one a plugin knew. */
typedef struct
{
  guint32 size;
  const char *kind;
  const char *name;
  const char *const *aliases; /* Ends with NULL, or is NULL. */
} WeirDescriptor;

#define WEIR_DESCRIPTOR(Type, descriptor_kind, descriptor_name)                                    \
  .head.size = sizeof (Type), .head.kind = (descriptor_kind), .head.name = (descriptor_name)

typedef struct
{
  guint32 abi;
  const void *const *descriptors;
} WeirPlugin;

/* Write this once in a plugin, with the addresses of its descriptors. */
#define WEIR_PLUGIN_DEFINE(...)                                                                    \
  static const void *const weir_plugin_descriptors[] = { __VA_ARGS__, NULL };                      \
  __attribute__ ((visibility ("default")))                                                         \
  const WeirPlugin weir_plugin = { WEIR_ABI_VERSION, weir_plugin_descriptors };

/* Loads the plugin that provides a descriptor, if need be. @size is that of the caller's struct;
 * members that the plugin did not know are zero. The error names a missing plugin's package. */
gconstpointer weir_plugin_find (const char *kind, const char *name, gsize size, GError **error);

G_END_DECLS
