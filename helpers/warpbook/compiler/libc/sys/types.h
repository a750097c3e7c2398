#pragma once

typedef unsigned long ulong;
typedef ptrdiff_t ssize_t;
