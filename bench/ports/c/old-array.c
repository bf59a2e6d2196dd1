#include "ports.h"

typedef struct {
  int serial, index;
} Item;

int old_array(int slots, int stores) {
  Item **array = GC_MALLOC(slots * sizeof *array);
  for (int serial = 0; serial < slots + stores; serial++) {
    int index = serial < slots ? serial : random_below(slots);
    Item *item = GC_NEW_ATOMIC(Item);
    *item = (Item){serial, index};
    array[index] = item;
  }
  int check = 0;
  for (int i = 0; i < slots; i++) check = mix(check, array[i]->serial - array[i]->index);
  return check;
}
