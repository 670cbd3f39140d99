/* The lines of /proc/PID/maps. */
#pragma once

#include "perfdata/record.h"

/* Fills in what the line tells. The path may point into it. */
bool map_line_parse(char *line, struct mmap_record *map);
