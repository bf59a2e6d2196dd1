/* Programs include the header by either name. */
#include "../gc.h"
