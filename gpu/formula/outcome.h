// How a printed cell reports trouble, and learns that its job has stopped. It follows the printed Item.

// A cell always runs to its end, with 0 for whatever it could not read, so that threads which share a fold
// stay together. Its fault counts only if it does not keep its value.
typedef struct {
  int fault; // the first site that faulted, negated for a cell that was not ready; or 0
  bool keep;
} Outcome;

INLINE void note_fault(Outcome *o, int site) { o->fault = o->fault ? o->fault : site; }

OUT_OF_LINE void write_fault(Status *status, int fault, i64 item, i64 step, i64 i0, i64 i1, i64 i2, i64 i3) {
  if (is_stopped(status) || !claim_fault(status))
    return;
  status->kind = fault < 0 ? FAULT_NOT_READY : FAULT_AT_SITE;
  status->site = fault < 0 ? -fault : fault;
  status->item = item;
  status->step = step;
  status->cell[0] = i0;
  status->cell[1] = i1;
  status->cell[2] = i2;
  status->cell[3] = i3;
}

INLINE void report_fault(const Item *it, Outcome o, i64 i0, i64 i1, i64 i2, i64 i3) {
  if (o.fault && !o.keep)
    write_fault(it->status, o.fault, it->item, it->step, i0, i1, i2, i3);
}

// Reading the status word is a trip to memory, so it is done once in this much work.
enum { WORK_BETWEEN_POLLS = 1 << 14 };

INLINE bool may_go_on(Item *it, int work) {
  it->work += work;
  if (it->work >= WORK_BETWEEN_POLLS) {
    it->work = 0;
    it->stopped = is_stopped(it->status);
  }
  return !it->stopped;
}

// Keeps a loop's counter far from overflow.
INLINE i64 loop_bound(i64 bound) { return max_i64(-(1LL << 62), min_i64(bound, 1LL << 62)); }
