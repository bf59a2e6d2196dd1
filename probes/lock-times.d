/* How long the collector's lock is held, by whether its holder collected. */

sgen:::gc-locked
{
	self->locked = timestamp;
	self->purpose = "with no collection";
}

sgen:::gc-begin,
sgen:::gc-concurrent-update-finish-begin
/self->locked/
{
	self->purpose = "to collect";
}

sgen:::gc-unlocked
/self->locked/
{
	@held[self->purpose] = quantize((timestamp - self->locked) / 1000);
	self->locked = 0;
	self->purpose = 0;
}

END
{
	printa("\nLock held %s, in microseconds%@d", @held);
}
