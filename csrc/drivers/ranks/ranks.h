/* Ranking metrics. */
#pragma once

#include "drivers/ranks/bootstrap.h"
#include "drivers/ranks/columns.h"
#include "drivers/ranks/exact_test.h"
#include "drivers/ranks/groups.h"
#include "drivers/ranks/ranking.h"
#include "drivers/ranks/tally.h"
