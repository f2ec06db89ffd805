#!/bin/sh
# Usage: embed-page.sh HTML CSS JS...
# Prints the C that page.h declares.
set -eu

embed() {
  echo "const unsigned char $1[] = {"
  shift
  od -A n -v -t u1 "$@" | sed 's/[0-9][0-9]*/&,/g'
  echo "0 };"
}

embed weir_page_markup "$1"
embed weir_page_style "$2"
shift 2
embed weir_page_script "$@"
