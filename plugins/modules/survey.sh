#!/bin/sh
# WANT_JSON
exec sanmint ansible-module survey "$1"
