using static Program;

static class Lru
{
    const int KeysPerEntry = 8;

    sealed class Entry
    {
        public Entry Chain, Older, Newer;
        public string Key;
        public int[] Value;
        public int Hash;
    }

    static readonly Entry ring = new Entry();
    static Entry[] buckets;
    static int misses;

    static int HashOf(string key)
    {
        uint hash = 0;
        foreach (char unit in key) hash = (hash ^ unit) * 0x01000193;
        return (int)(hash >> 1);
    }

    static void Unlink(Entry entry)
    {
        entry.Older.Newer = entry.Newer;
        entry.Newer.Older = entry.Older;
    }

    static void Evict()
    {
        Entry oldest = ring.Newer;
        Unlink(oldest);
        int bucket = oldest.Hash % buckets.Length;
        Entry before = buckets[bucket];
        if (before == oldest)
        {
            buckets[bucket] = oldest.Chain;
            return;
        }
        while (before.Chain != oldest) before = before.Chain;
        before.Chain = oldest.Chain;
    }

    static Entry Add(string key, int id, int hash)
    {
        if (++misses > buckets.Length) Evict();
        var value = new int[4 + (id & 15)];
        for (int i = 0; i < value.Length; i++) value[i] = id + i;
        int bucket = hash % buckets.Length;
        return buckets[bucket] = new Entry { Chain = buckets[bucket], Key = key, Value = value, Hash = hash };
    }

    static int Get(string key, int id)
    {
        int hash = HashOf(key);
        Entry entry = buckets[hash % buckets.Length];
        while (entry != null && (entry.Hash != hash || entry.Key != key)) entry = entry.Chain;
        if (entry == null) entry = Add(key, id, hash);
        else Unlink(entry);
        entry.Older = ring.Older;
        entry.Newer = ring;
        ring.Older.Newer = entry;
        ring.Older = entry;
        return entry.Value[entry.Value.Length - 1];
    }

    public static int Run(int capacity, int requests)
    {
        var random = new Xorshift();
        buckets = new Entry[capacity];
        ring.Older = ring.Newer = ring;
        var gaps = new GapMeter();
        int check = 0;
        for (int i = 0; i < requests; i++)
        {
            int id = random.Below(1 + random.Below(capacity * KeysPerEntry));
            check = Mix(check, Get("user:" + id.ToString(), id));
            if (i % 256 == 0) gaps.Tick();
        }
        Report("gapMs", gaps.LongestMs);
        return Mix(check, misses);
    }
}
