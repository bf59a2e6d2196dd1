using static Program;

static class OldArray
{
    sealed class Item
    {
        public int Serial, Index;
    }

    public static int Run(int slots, int stores)
    {
        var random = new Xorshift();
        var array = new Item[slots];
        for (int serial = 0; serial < slots + stores; serial++)
        {
            int index = serial < slots ? serial : random.Below(slots);
            array[index] = new Item { Serial = serial, Index = index };
        }
        int check = 0;
        foreach (Item item in array) check = Mix(check, item.Serial - item.Index);
        return check;
    }
}
