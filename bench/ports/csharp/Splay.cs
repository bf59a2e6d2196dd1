using static Program;

static class Splay
{
    const int Keys = 1 << 30, PayloadDepth = 5, Numbers = 10;

    abstract class Payload
    {
        public abstract int Sum();
    }

    sealed class Branch : Payload
    {
        public Payload Left, Right;
        public override int Sum() => Mix(Left.Sum(), Right.Sum());
    }

    sealed class Leaf : Payload
    {
        public int[] Values;
        public string Text;
        public override int Sum() => Mix(Values[Numbers - 1], Text.Length);
    }

    sealed class Node
    {
        public Node Left, Right;
        public Payload Payload;
        public int Key;
    }

    static readonly Node spine = new Node();
    static Node root;

    static Payload MakePayload(int depth, int key, string text)
    {
        if (depth > 0)
        {
            Payload left = MakePayload(depth - 1, key, text), right = MakePayload(depth - 1, key, text);
            return new Branch { Left = left, Right = right };
        }
        var values = new int[Numbers];
        for (int i = 0; i < Numbers; i++) values[i] = key + i;
        return new Leaf { Values = values, Text = text };
    }

    static Node SplayAt(Node top, int key)
    {
        Node less = spine, greater = spine;
        spine.Left = spine.Right = null;
        while (key != top.Key)
        {
            if (key < top.Key)
            {
                Node child = top.Left;
                if (child != null && key < child.Key)
                {
                    top.Left = child.Right;
                    child.Right = top;
                    top = child;
                    child = top.Left;
                }
                if (child == null) break;
                greater = greater.Left = top;
                top = child;
            }
            else
            {
                Node child = top.Right;
                if (child != null && key > child.Key)
                {
                    top.Right = child.Left;
                    child.Left = top;
                    top = child;
                    child = top.Right;
                }
                if (child == null) break;
                less = less.Right = top;
                top = child;
            }
        }
        less.Right = top.Left;
        greater.Left = top.Right;
        top.Left = spine.Right;
        top.Right = spine.Left;
        return top;
    }

    static bool Insert(int key)
    {
        if (root != null && (root = SplayAt(root, key)).Key == key) return false;
        Payload payload = MakePayload(PayloadDepth, key, "payload of " + key.ToString());
        var node = new Node { Payload = payload, Key = key };
        if (root != null && key < root.Key)
        {
            node.Left = root.Left;
            node.Right = root;
            root.Left = null;
        }
        else if (root != null)
        {
            node.Right = root.Right;
            node.Left = root;
            root.Right = null;
        }
        root = node;
        return true;
    }

    static int RemovePrevious()
    {
        Node top = root;
        if (top.Left == null)
        {
            root = top.Right;
            return top.Key;
        }
        Node previous = SplayAt(top.Left, top.Key);
        top.Left = previous.Left;
        return previous.Key;
    }

    static int Sum(Node node) => node == null ? 0 : Mix(Mix(Sum(node.Left), node.Payload.Sum()), Sum(node.Right));

    public static int Run(int size, int steps)
    {
        var random = new Xorshift();
        var gaps = new GapMeter();
        int check = 0;
        for (int i = 0; i < size + steps; i++)
        {
            while (!Insert(random.Below(Keys))) { }
            if (i >= size) check = Mix(check, RemovePrevious());
            if (i % 16 == 0) gaps.Tick();
        }
        Report("gapMs", gaps.LongestMs);
        return Mix(check, Sum(root));
    }
}
