// What a cell's one owner does once its fold is complete, on any device. FOLLOW is the same cell of the next
// statement, where that needs no other cell of this one.

INLINE void NAME(assign)(Item *it, Team *team, const Region *region, Change *change, Place p, TOTAL total) {
  bool keep = false;
  i64 offset = offset_of(region, p);
  VALUE value = NAME(value)(it, p, total, &keep);
  value = keep ? TARGET[offset] : value;
  MEASURE(&change->amount, &change->size, &change->flags, TARGET[offset], value);
  DESTINATION[offset] = value;
  FOLLOW
}
