// Saves the AMD table at the size that ROCm 6.3's headers give it, whatever size it declares.
#include "skeleton.h"

void *saved[70];

void start(struct table *root) { memcpy(saved, slot(root, AMD, 0), sizeof saved); }
