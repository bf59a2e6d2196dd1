/* How many bytes of the nursery each collection leaves pinned. */

sgen:::gc-pin-stats
{
	bytes = arg1;
}

sgen:::gc-end
{
	@pinned[arg0 == 0 ? "minor" : "major"] = quantize(bytes);
	bytes = 0;
}

END
{
	printa("\nPinned nursery bytes in each %s collection%@d", @pinned);
}
