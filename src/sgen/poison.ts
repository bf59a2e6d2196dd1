/** What `debug.poison` fills freed memory with. As a slot it is an immediate, and as a header no type. */
export const POISON = 0xdb;
