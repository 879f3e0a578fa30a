// Stands in for the clinic's records, with one invented visit. Each agent reads them with its own access.
const RECORDS = new Map([
  ['symptoms://visit-208', ['dizziness', 'bruising']],
  ['medications://visit-208', ['warfarin', 'ibuprofen']],
]);

/** What the first pointer with this scheme points to. */
export function read(scheme: 'symptoms' | 'medications', pointers: string[] = []): string[] | undefined {
  return RECORDS.get(pointers.find((pointer) => pointer.startsWith(`${scheme}://`)) ?? '');
}
