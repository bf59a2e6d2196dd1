/* How long the world stays stopped, by generation. */

sgen:::gc-world-stop-begin
{
	self->stopped = timestamp;
}

sgen:::gc-world-restart-end
/self->stopped/
{
	this->generation = arg0 == 0 ? "minor" : "major";
	this->length = (timestamp - self->stopped) / 1000;
	@count[this->generation] = count();
	@total[this->generation] = sum(this->length);
	@longest[this->generation] = max(this->length);
	@lengths[this->generation] = quantize(this->length);
	self->stopped = 0;
}

END
{
	printf("%-10s %10s %14s %14s\n", "GENERATION", "PAUSES", "TOTAL (us)", "LONGEST (us)");
	printa("%-10s %@10d %@14d %@14d\n", @count, @total, @longest);
	printa("\n%s pauses, in microseconds%@d", @lengths);
}
