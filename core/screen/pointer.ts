const POINTER = /^[a-z][a-z\d+.-]{0,31}:\/\/\S{1,2000}$/i;

/** Whether a text is like `txn://4471`: it says where data is, and holds none. */
export function isPointer(text: string): boolean {
  return POINTER.test(text);
}
