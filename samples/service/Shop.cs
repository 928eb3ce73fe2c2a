using System.Runtime.CompilerServices;
using System.Text.Json;

namespace Service;

internal sealed record Order(int Id, string Customer, string Product, int Quantity, decimal Price);

internal sealed record CustomerTotal(string Customer, decimal Total);

internal sealed class Shop(int orderCount)
{
    private const int PageSize = 100;
    private static readonly string[] Products = ["kettle", "lamp", "chair", "clock", "rug"];

    private readonly Order[] orders = [.. Enumerable.Range(1, orderCount).Select(id => new Order(
        id, $"customer-{id % 97}", Products[id % Products.Length], id % 10, 5 + id % 40))];

    [MethodImpl(MethodImplOptions.NoInlining)] // into a dynamic method, where it would have no frame
    public Order[]? CopyRecentOrders() =>
        JsonSerializer.Deserialize<Order[]>(JsonSerializer.Serialize(orders[^PageSize..]));

    public List<CustomerTotal> BestCustomers() =>
        [.. orders.GroupBy(order => order.Customer)
            .Select(group => new CustomerTotal(group.Key, group.Sum(o => o.Quantity * o.Price)))
            .OrderByDescending(customer => customer.Total)
            .Take(10)];

    // Wasteful on purpose: each line copies the text so far.
    public string PrintInvoice()
    {
        string invoice = "";
        foreach (Order order in orders[..PageSize])
        {
            invoice += $"{order.Quantity} x {order.Product} at {order.Price}\n";
        }
        return invoice;
    }

    public int CountRejectedOrders()
    {
        int rejected = 0;
        foreach (Order order in orders[..PageSize])
        {
            try
            {
                Validate(order);
            }
            catch (InvalidOperationException)
            {
                rejected++;
            }
        }
        return rejected;
    }

    private static void Validate(Order order)
    {
        if (order.Quantity == 0)
        {
            throw new InvalidOperationException($"order {order.Id} is empty");
        }
    }
}
