using System;
using static Program;

static class GcBench
{
    const int MinDepth = 4, Stretch = 2, Doubles = 500000;

    sealed class Node
    {
        public Node Left, Right;
        public int I, J;
    }

    static Node Populate(int depth, Node node)
    {
        if (depth == 0) return node;
        node.Left = new Node();
        node.Right = new Node();
        Populate(depth - 1, node.Left);
        Populate(depth - 1, node.Right);
        return node;
    }

    static Node TopDown(int depth) => Populate(depth, new Node());

    static Node BottomUp(int depth)
    {
        if (depth == 0) return new Node();
        Node left = BottomUp(depth - 1), right = BottomUp(depth - 1);
        return new Node { Left = left, Right = right };
    }

    static int Count(Node node) => node == null ? 0 : 1 + Count(node.Left) + Count(node.Right);

    static int TreeSize(int depth) => (2 << depth) - 1;

    static int Churn(int maxDepth)
    {
        int check = 0;
        for (int depth = MinDepth; depth <= maxDepth; depth += 2)
        {
            int trees = 2 * TreeSize(maxDepth + Stretch) / TreeSize(depth);
            for (int i = 1; i < trees; i++) TopDown(depth);
            check = Mix(check, Count(TopDown(depth)));
            for (int i = 1; i < trees; i++) BottomUp(depth);
            check = Mix(check, Count(BottomUp(depth)));
        }
        return check;
    }

    public static int Run(int maxDepth, int rounds)
    {
        BottomUp(maxDepth + Stretch);
        Node longLived = TopDown(maxDepth);
        var array = new double[Doubles];
        for (int i = 0; i < Doubles / 2; i++) array[i] = 1.0 / (i + 1);
        int check = 0;
        for (int i = 0; i < rounds; i++) check = Mix(check, Churn(maxDepth));
        return Mix(Mix(check, Count(longLived)), (int)Math.Round(1 / array[Doubles >> 2]));
    }
}
