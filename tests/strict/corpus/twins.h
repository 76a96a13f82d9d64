// Runs the twins of an ordinary program, on 3 ranks. With no argument all run right, and with a name that one
// makes its mistake. The comment on a twin gives the kind of finding, and `// here` marks a line that it
// names.
#pragma once

#include <assert.h>
#include <stdio.h>
#include <string.h>

static int racy, me, ranks, left, right;

// A racy twin only prints, so that no assertion has to give it away.
#define EXPECT(value, wanted)             \
  do {                                    \
    const long seen = (value);            \
    if (racy) printf("read %ld\n", seen); \
    if (!racy) assert(seen == (wanted));  \
  } while (0)

#define RUN(twin) \
  if (argc == 1 || strcmp(argv[1], #twin) == 0) racy = argc > 1, before(), twin(), after()
