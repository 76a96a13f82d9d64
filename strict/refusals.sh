#!/bin/sh
# usage: refusals.sh PROGRAM.o LAYER.o
# Prints C++ that refuses, when it is made, each call of MPI or OpenSHMEM in the program that the layer does
# not define and that is not known to communicate nothing.
set -eu

local_calls='^MPI_(Abort|Wtime|Wtick|Initialized|Finalized|Query_thread|Is_thread_main|Pcontrol'
local_calls="$local_calls"'|(Alloc|Free)_mem|Dims_create|Reduce_local|Topo_test|Test_cancelled'
local_calls="$local_calls"'|(Type|Group|Info|Op|Status|Aint|Error|Errhandler|Add_error|Pack|Unpack|T)(_.*)?'
local_calls="$local_calls"'|Get_(address|count|elements|processor_name|version|library_version)(_[cx])?'
local_calls="$local_calls"'|Comm_(rank|size|group|compare|test_inter)|Cart(dim)?_(get|rank|coords|shift)'
local_calls="$local_calls"'|(Comm|Win)_([gs]et|create|free|call|delete)_(attr|name|info|errhandler|keyval|group)'
local_calls="$local_calls"'|Dist_graph_neighbors(_count)?|.*_[cf]2[cf]|[A-Z_]*)$'
local_calls="$local_calls"'|^shmem_(my_pe|n_pes|global_exit|query_thread|pcontrol|info_.*|(pe|addr)_accessible'
local_calls="$local_calls"'|team_(my_pe|n_pes|translate_pe|get_config))$'

echo 'namespace strict { [[noreturn]] void refuse_call(const char*); }'
symbols=$(nm -P -g "$2" && echo PROGRAM && nm -P -u "$1")
printf '%s\n' "$symbols" | awk -v local_calls="$local_calls" '
  $1 == "PROGRAM" { in_program = 1 }
  !in_program && $2 != "U" { modelled[$1] }
  in_program && $1 ~ /^(MPIX?_|shmemx?_|sh(malloc|memalign|realloc|free)$|start_pes$)/ &&
    !($1 in modelled) && $1 !~ local_calls {
    printf "extern \"C\" void %s() { strict::refuse_call(\"%s\"); }\n", $1, $1
  }'
